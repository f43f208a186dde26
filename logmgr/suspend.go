package logmgr

import (
	"context"
)

// Suspend forces the log, and then changes no file until [Log.Resume] or Close, so that its disks can be snapshotted
// or copied. Meanwhile reads work, and calls that would write wait.
func (l *Log) Suspend(ctx context.Context) error {
	if err := l.writer.Suspend(ctx); err != nil {
		return err
	}
	err := l.fs.Freeze(ctx)
	if err != nil {
		l.writer.Resume()
	}
	return err
}

// Resume ends a suspension, if there is one.
func (l *Log) Resume() {
	l.fs.Thaw()
	l.writer.Resume()
}
