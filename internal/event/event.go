// Package event holds the log's numbered messages. Where MQ has a message for the same thing, ours has its id.
package event

import (
	"context"
	"log/slog"
)

// A Message is one thing that the log can report. The last letter of its id gives its level: I informs,
// W and E warn, and A needs action.
type Message struct{ ID, Text string }

// The messages. docs/messages.md says what to do about each.
var (
	Switched     = Message{"CSQJ002I", "active log data set full; logging goes on in the next"}
	LastDataSet  = Message{"CSQJ110E", "the last free active log data set is filling"}
	OutOfSpace   = Message{"CSQJ111A", "out of space in the active log data sets"}
	RestartBegun = Message{"CSQR001I", "restart begun"}
	RestartEnded = Message{"CSQR002I", "restart complete"}

	Repaired      = Message{"RLOG001W", "damaged blocks rewritten"}
	CopyRetired   = Message{"RLOG002E", "log copy retired; logging goes on with one copy"}
	CopyRebuilt   = Message{"RLOG003I", "log copy rebuilt; logging is dual"}
	RebuildFailed = Message{"RLOG004E", "log copy could not be rebuilt; will try again"}
	Failed        = Message{"RLOG005A", "no copy of the log can be written; mend the cause and reopen"}
	CopyUnread    = Message{"RLOG006W", "one log copy cannot be used; the other may be out of date"}
)

// A Log sends messages to a logger, if it has one.
type Log struct{ Logger *slog.Logger }

// Say reports a message. The caller must not hold the lock of the log buffer.
func (l Log) Say(m Message, attrs ...slog.Attr) {
	if l.Logger == nil {
		return
	}
	level := slog.LevelWarn
	switch m.ID[len(m.ID)-1] {
	case 'I':
		level = slog.LevelInfo
	case 'A':
		level = slog.LevelError
	}
	l.Logger.LogAttrs(context.Background(), level, m.ID+" "+m.Text, attrs...)
}

// Cause is the attribute for the error behind a message.
func Cause(err error) slog.Attr { return slog.String("cause", err.Error()) }
