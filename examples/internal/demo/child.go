package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
)

const childVariable = "RECLOG_EXAMPLE_CHILD"

// IsChild reports whether this process was made by [Start].
func IsChild() bool { return os.Getenv(childVariable) != "" }

// A Child is this program run again. One that fails says why on the standard error that it shares.
type Child struct {
	In  io.WriteCloser
	Out io.Reader
	// Wait waits for it to end, and closes Out. It may be called more than once.
	Wait func() error

	process *os.Process
}

// Start starts a child, which is killed if ctx ends.
func Start(ctx context.Context, args ...string) (*Child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Child{In: in, Out: out, Wait: sync.OnceValue(cmd.Wait), process: cmd.Process}, nil
}

// Stop ends the child's input, and waits for it.
func (c *Child) Stop() {
	_ = c.In.Close()
	_ = c.Wait()
}

// Kill is SIGKILL: the child has no chance to finish anything.
func (c *Child) Kill() {
	_ = c.process.Kill() // which fails only if it has ended
	_ = c.Wait()
}

// A Server is a child that has said where it listens.
type Server struct {
	*Child
	Address string
}

// StartServer starts a child, and waits for it to call [ServeUntilStopped].
func StartServer(ctx context.Context, args ...string) (*Server, error) {
	child, err := Start(ctx, args...)
	if err != nil {
		return nil, err
	}
	s := &Server{Child: child}
	if _, err := fmt.Fscanln(s.Out, &s.Address); err != nil {
		s.Stop()
		return nil, fmt.Errorf("the server for %q did not start: %w", args, err)
	}
	return s, nil
}

// ServeUntilStopped tells the parent where this child listens, and returns when that calls [Child.Stop], or dies.
func ServeUntilStopped(address net.Addr) error {
	fmt.Println(address)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
