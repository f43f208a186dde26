package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A counter is a logmgr.Resource. Its operations are numbers to add, in decimal.
type counter struct {
	value atomic.Int64 // the program may read it while the log applies a change
	path  string
	asOf  rba.LRSN
}

// loadCounter reads the last snapshot, if there is one.
func loadCounter(path string) (*counter, error) {
	c := &counter{path: path}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	var value int64
	if _, err := fmt.Sscanf(string(text), "%d as of %d;", &value, (*uint64)(&c.asOf)); err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it to rebuild it from the log: %w", path, err)
	}
	c.value.Store(value)
	return c, nil
}

func (c *counter) Saved() rba.LRSN { return c.asOf }

func (c *counter) Apply(op []byte) error {
	n, err := strconv.ParseInt(string(op), 10, 64)
	c.value.Add(n)
	return err
}

func (c *counter) Snapshot(asOf rba.LRSN) (save func() error) {
	text := fmt.Sprintf("%d as of %d;\n", c.value.Load(), uint64(asOf))
	return func() error { return replaceFile(c.path, text) }
}

// replaceFile is atomic and durable: a crash leaves the old text or the new, and once it returns, the new.
func replaceFile(path, text string) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return vfs.OS{}.SyncDir(filepath.Dir(path))
}
