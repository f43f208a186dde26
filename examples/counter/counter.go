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
}

func (c *counter) Load(vfs.FS) (asOf rba.LRSN, _ error) {
	text, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	var value int64
	if _, err := fmt.Sscanf(string(text), "%d as of %d;", &value, (*uint64)(&asOf)); err != nil {
		return 0, fmt.Errorf("%s is damaged; remove it to rebuild it from the log: %w", c.path, err)
	}
	c.value.Store(value)
	return asOf, nil
}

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
