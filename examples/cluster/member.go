package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/reclog/admin"
	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// serve runs a queue manager, named as its directory is.
func serve(ctx context.Context, args []string) (err error) {
	dir := args[0]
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
	return demo.ServeUntilStopped(qm.Addr())
}

// A member is a queue manager in a process of its own, operated through its socket.
type member struct {
	*admin.Client
	*demo.Server
	name string
}

func start(ctx context.Context, dir string) (*member, error) {
	server, err := demo.StartServer(ctx, dir)
	if err != nil {
		return nil, err
	}
	client, err := admin.Dial(dir)
	if err != nil {
		server.Stop()
		return nil, err
	}
	return &member{client, server, filepath.Base(dir)}, nil
}

func (m *member) stop() {
	_ = m.Close()
	m.Stop()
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
