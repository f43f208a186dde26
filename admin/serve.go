package admin

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// A connection carries calls and their answers in turn, as gobs. It has one queue open at a time.
type call struct {
	Op     operation
	Text   string // a command, or a queue's name
	Create bool
	Bodies [][]byte
	Backup logmgr.BackupOptions
}

type operation string

const (
	opExecute   operation = "execute"
	opStatus    operation = "status"
	opBackup    operation = "backup"
	opSetBackup operation = "set backup options"
	opOpen      operation = "open"
	opPut       operation = "put"
	opTake      operation = "take"
	opConfirm   operation = "confirm"
)

type answer struct {
	Reply   Reply
	Status  []byte // as JSON
	Backup  logmgr.BackupStatus
	Count   int
	Bodies  [][]byte
	Err     string
	Unknown bool // Err is of a change that may have been made
}

// lastAnswerWait is how long a call that has been cancelled is given to say what it did.
const lastAnswerWait = 2 * time.Second

// serve answers one connection. When its client stops sending, the call in progress is cancelled.
func (a *Admin) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer conn.Close()
	defer cancel()
	context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now().Add(lastAnswerWait))
	})
	calls := make(chan call)
	go func() {
		defer close(calls)
		defer cancel()
		for in := gob.NewDecoder(conn); ; {
			var c call
			if in.Decode(&c) != nil {
				return
			}
			calls <- c
		}
	}()

	s, out := session{admin: a}, gob.NewEncoder(conn)
	for c := range calls {
		ans, err := s.do(ctx, c)
		if err != nil {
			ans.Err, ans.Unknown = err.Error(), errors.Is(err, store.ErrUnknownOutcome)
		}
		if out.Encode(ans) != nil {
			cancel()
		}
	}
	_ = s.queue.putBack() // if that fails, restart finishes it
}

type session struct {
	admin *Admin
	queue *local
}

func (s *session) do(ctx context.Context, c call) (ans answer, err error) {
	switch {
	case c.Op == opExecute:
		ans.Reply, err = s.admin.Execute(ctx, c.Text)
	case c.Op == opStatus:
		ans.Status, err = json.Marshal(StatusOf(s.admin.log, s.admin.store))
	case c.Op == opBackup:
		ans.Backup, err = s.admin.Backup(ctx)
	case c.Op == opSetBackup:
		err = s.admin.SetBackupOptions(ctx, c.Backup)
	case c.Op == opOpen:
		if err = s.queue.putBack(); err == nil {
			s.queue, err = s.admin.openQueue(ctx, c.Text, c.Create)
		}
	case c.Op == opPut && s.queue != nil:
		ans.Count, err = s.queue.Put(ctx, c.Bodies)
	case c.Op == opTake && s.queue != nil:
		ans.Bodies, err = s.queue.Take(ctx)
	case c.Op == opConfirm && s.queue != nil:
		err = s.queue.Confirm()
	default:
		err = fmt.Errorf("admin: the program that has the log open cannot %q now; is it of another version?", c.Op)
	}
	return ans, err
}
