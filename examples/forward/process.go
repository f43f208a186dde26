package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// A child is this program run again, with these in its environment.
const (
	dirVariable   = "FORWARD_DIR"
	depotVariable = "FORWARD_DEPOT"
)

// A process is a queue manager that has said where it listens.
type process struct {
	cmd     *exec.Cmd
	stdin   io.Closer
	address string
}

func start(ctx context.Context, dir, depot string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), dirVariable+"="+dir, depotVariable+"="+depot), os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	} else if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, stdin: stdin}
	if _, err := fmt.Fscanln(stdout, &p.address); err != nil {
		p.stop()
		return nil, fmt.Errorf("the queue manager in %s did not start: %w", dir, err)
	}
	return p, nil
}

// stop waits for the process to end. One that fails has said why on standard error.
func (p *process) stop() {
	_ = p.stdin.Close()
	_ = p.cmd.Wait()
}

// kill is SIGKILL: the process has no chance to finish its batch.
func (p *process) kill() error {
	defer p.stop()
	return p.cmd.Process.Kill()
}
