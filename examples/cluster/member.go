package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/reclog/admin"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// A child is this program run again, with its directory in this variable.
const dirVariable = "CLUSTER_DIR"

// serve runs a queue manager, named as its directory is, until its standard input ends.
func serve(ctx context.Context, dir string) (err error) {
	s, err := store.Open(dir, store.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	qm, err := qmgr.New(ctx, s, qmgr.Options{Name: filepath.Base(dir), Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer qm.Close()
	socket, err := qm.Admin().Listen()
	if err != nil {
		return err
	}
	defer socket.Close()
	fmt.Println(qm.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// A member is a queue manager in a process of its own, operated through its socket.
type member struct {
	*admin.Client
	name, address string
	cmd           *exec.Cmd
	stdin         io.Closer
}

func start(ctx context.Context, dir string) (*member, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), dirVariable+"="+dir), os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	} else if err := cmd.Start(); err != nil {
		return nil, err
	}
	m := &member{name: filepath.Base(dir), cmd: cmd, stdin: stdin}
	if _, err = fmt.Fscanln(stdout, &m.address); err == nil {
		m.Client, err = admin.Dial(dir)
	}
	if err != nil {
		m.stop()
		return nil, fmt.Errorf("%s did not start: %w", m.name, err)
	}
	return m, nil
}

// stop waits for the process to end. One that fails has said why on standard error.
func (m *member) stop() {
	if m.Client != nil {
		_ = m.Close()
	}
	_ = m.stdin.Close()
	_ = m.cmd.Wait()
}

// mqsc runs commands, and returns what the last displays.
func (m *member) mqsc(ctx context.Context, commands ...string) (objects []admin.Object, _ error) {
	for _, command := range commands {
		reply, err := m.Execute(ctx, command)
		if err == nil && len(reply.Errors) > 0 {
			err = errors.New(reply.Errors[0].Reason)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", m.name, command, err)
		}
		objects = reply.Objects
	}
	return objects, nil
}
