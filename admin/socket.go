package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"
)

// The socket has a folder of its own because it gets its permissions only after it has begun to listen, and some
// systems ignore them.
const (
	socketFolder = "admin"
	socketName   = "socket"

	socketPathBytesMax = 103 // on macOS; Linux allows 107
)

// A Socket serves other processes of the log's owner.
type Socket struct {
	path     string
	file     fs.FileInfo
	listener *net.UnixListener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// Listen lets "reclog mqsc", "status", "backup", "put" and "get", and [Dial], reach the log while this process has
// it open. The socket is admin/socket in the log's directory, and only its owner can use it.
// Close it before the log.
func (a *Admin) Listen() (*Socket, error) {
	dir := a.initial.Copies[0].Dir
	s, err := listen(dir)
	if err != nil {
		return nil, fmt.Errorf("admin: listen in %s: %w", dir, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.serving.Go(func() {
		for ctx.Err() == nil {
			if conn, err := s.listener.Accept(); err == nil {
				s.serving.Go(func() { a.serve(ctx, conn) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(50 * time.Millisecond) // such as no descriptor to spare, which may pass
			}
		}
	})
	return s, nil
}

func listen(dir string) (*Socket, error) {
	folder, err := filepath.Abs(filepath.Join(dir, socketFolder))
	if err != nil {
		return nil, err
	}
	if err := makePrivate(folder); err != nil {
		return nil, err
	}
	if c, err := Dial(dir); err == nil {
		return nil, errors.Join(errors.New("a socket is open there already"), c.Close())
	}
	// This process has the log's lock, so any other socket is one that a crash left behind.
	s := &Socket{path: filepath.Join(folder, socketName)}
	if old, err := os.Lstat(s.path); err == nil && old.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(s.path); err != nil {
			return nil, err
		}
	}
	err = withAddress(folder, func(addr *net.UnixAddr) (err error) {
		s.listener, err = net.ListenUnix("unix", addr)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false) // its address may by then mean another file
	if err = os.Chmod(s.path, 0o600); err == nil {
		s.file, err = os.Lstat(s.path)
	}
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	return s, nil
}

func makePrivate(folder string) error {
	if err := os.Mkdir(folder, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is in the way of the socket's folder; move it", folder)
	}
	return os.Chmod(folder, 0o700)
}

// withAddress calls use with an address of the socket in folder, by a short cut if its path is too long for one.
func withAddress(folder string, use func(*net.UnixAddr) error) error {
	switch {
	case len(filepath.Join(folder, socketName)) <= socketPathBytesMax:
	case runtime.GOOS == "linux":
		f, err := os.Open(folder)
		if err != nil {
			return err
		}
		defer f.Close()
		folder = fmt.Sprintf("/proc/self/fd/%d", f.Fd())
	default:
		temp, err := os.MkdirTemp("", "reclog")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(temp) }()
		link := filepath.Join(temp, socketFolder)
		if err := os.Symlink(folder, link); err != nil {
			return err
		}
		folder = link
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(folder, socketName)})
}

// Close removes the socket, ends its connections, and waits for their work to stop. Messages that were taken and
// not confirmed go back on their queues.
func (s *Socket) Close() error {
	s.stop()
	var err error
	// If the log was closed first, the socket there may be its next writer's.
	if now, _ := os.Lstat(s.path); now != nil && s.file != nil && os.SameFile(now, s.file) {
		err = os.Remove(s.path)
	}
	s.file = nil
	err = errors.Join(err, s.listener.Close())
	s.serving.Wait()
	return err
}
