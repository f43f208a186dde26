//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
)

// dropRoot has a command run as nobody, who is given its directory, since PostgreSQL's server does not run as root.
func dropRoot(cmd *exec.Cmd) error {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return os.Chown(cmd.Dir, nobody, nobody)
}
