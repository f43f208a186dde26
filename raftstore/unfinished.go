package raftstore

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// An unfinished import must not pass for a new node, which has cast no vote. A hold marks it, in each copy of the log.
// Until there is a log to take the hold, an empty folder does.
const (
	importHold   = "raft import, unfinished"
	importFolder = "import.unfinished"
)

func errInterrupted(dir string) error {
	return fmt.Errorf("raftstore: an import into %s was interrupted; run it again", dir)
}

func (s *Store) importing() bool {
	_, held := s.log.FindHold(importHold)
	return held
}

// An importSign is that folder. As a file system it hides it, since a log is created only in an empty directory.
type importSign struct {
	vfs.FS
	dir string
}

func signIn(dir string, opts Options) importSign {
	return importSign{cmp.Or[vfs.FS](opts.Log.FS, vfs.OS{}), dir}
}

func (s importSign) ReadDir(path string) ([]string, error) {
	names, err := s.FS.ReadDir(path)
	return slices.DeleteFunc(names, func(name string) bool { return name == importFolder }), err
}

func (s importSign) raised() bool {
	_, err := s.FS.ReadDir(filepath.Join(s.dir, importFolder))
	return err == nil
}

// raise leaves a log that exists alone: it may be a running node's.
func (s importSign) raise() error {
	if log, err := logmgr.Inspect(s.dir, logmgr.InspectOptions{FS: s.FS}); err == nil {
		return log.Close()
	} else if s.dir == "" || !errors.Is(err, logmgr.ErrNoLog) {
		return nil // opening the log says what is wrong
	}
	return vfs.MkdirAll(s.FS, filepath.Join(s.dir, importFolder))
}

func (s importSign) lower() error {
	if !s.raised() {
		return nil
	}
	return cmp.Or(s.Remove(filepath.Join(s.dir, importFolder)), s.SyncDir(s.dir))
}
