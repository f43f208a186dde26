package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// withTarget calls use with the log in dir: through its socket if a program has it open, and otherwise with what
// open gives.
func withTarget(dir string, use func(admin.Target) error, open func(use func(admin.Target) error) error) error {
	client, err := admin.Dial(dir)
	if err != nil {
		inUse := open(use)
		if !errors.Is(inUse, logmgr.ErrLocked) {
			return inUse
		} else if client, err = dialPrimary(dir); err != nil {
			return fmt.Errorf("%w\nTo reach a log while it runs, its program must open the socket: admin.New(s).Listen()", inUse)
		}
	}
	defer client.Close()
	return use(client)
}

// dialPrimary finds the socket of a log that may have been named by its mirror.
func dialPrimary(dir string) (*admin.Client, error) {
	m, err := readMap(dir)
	if err == nil && len(m.Copies) > 0 {
		dir = m.Copies[0].Dir
	}
	return admin.Dial(dir)
}

// withQueue calls use with a queue of the store in dir. With create, it makes both if need be.
func withQueue(ctx context.Context, cmd *cobra.Command, dir, name string, create bool, use func(admin.Queue) error) error {
	return withTarget(dir, func(t admin.Target) error {
		if running, ok := t.(*admin.Client); ok {
			if status, err := running.Status(ctx); err == nil && status.Log.Suspended {
				cli.Logger(cmd).Warn("the log is suspended; waiting for RESUME QMGR LOG")
			}
		}
		q, err := t.OpenQueue(ctx, name, create)
		if err != nil {
			return cli.Cause(ctx, err)
		}
		return use(q)
	}, func(use func(admin.Target) error) error {
		if !create {
			if err := checkStore(dir); err != nil {
				return err
			}
		}
		return withOffline(cmd.Context(), cmd, dir, create, func(qm *qmgr.QueueManager) error { return use(qm.Admin()) })
	})
}

// withOffline calls use with a stopped store as a queue manager that runs no channels.
func withOffline(ctx context.Context, cmd *cobra.Command, dir string, create bool, use func(*qmgr.QueueManager) error) error {
	return withStore(cmd, dir, logmgr.Options{MustExist: !create, FailWhenFull: true}, func(s *store.Store) error {
		qm, err := qmgr.New(ctx, s, qmgr.Options{Offline: true})
		if err != nil {
			return err
		}
		defer qm.Close()
		return use(qm)
	})
}

// withAdmin calls use with the log in dir, and its store if it has one.
func withAdmin(cmd *cobra.Command, dir string, use func(admin.Target) error) error {
	return withTarget(dir, use, func(use func(admin.Target) error) error { return withStopped(cmd, dir, use) })
}

// withStopped is withAdmin for a log that no program has open.
func withStopped(cmd *cobra.Command, dir string, use func(admin.Target) error) error {
	s := &stopped{dir: dir, opts: complete(cmd, logmgr.Options{MustExist: true, FailWhenFull: true})}
	if err := s.open(checkStore(dir) == nil); err != nil {
		return err
	}
	err := use(s)
	return errors.Join(err, s.close())
}

// A stopped is a log that this process has opened. A plain one gains a store only when a command defines part of
// one, since a store holds its log back.
type stopped struct {
	*admin.Admin
	dir   string
	opts  logmgr.Options
	close func() error
}

func (t *stopped) open(asStore bool) error {
	t.close = func() error { return nil }
	if asStore {
		if err := refuseRaft(context.Background(), t.dir); err != nil {
			return err
		}
		s, err := store.Open(t.dir, store.Options{Log: t.opts})
		if err != nil {
			return err
		}
		qm, err := qmgr.New(context.Background(), s, qmgr.Options{Offline: true})
		if err != nil {
			return errors.Join(err, s.Close())
		}
		t.Admin, t.close = qm.Admin(), func() error { qm.Close(); return s.Close() }
		return nil
	}
	log, err := logmgr.Open(t.dir, t.opts)
	if err == nil {
		t.Admin, t.close = qmgr.AdminForLog(log), log.Close
	}
	return err
}

func (t *stopped) Execute(ctx context.Context, command string) (admin.Reply, error) {
	reply, err := t.Admin.Execute(ctx, command)
	if !reply.WantsStore {
		return reply, err
	}
	closeErr := t.close()
	if err := errors.Join(closeErr, t.open(true)); err != nil {
		return reply, err
	}
	return t.Admin.Execute(ctx, command)
}
