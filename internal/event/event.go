// Package event holds the log's numbered messages. Where MQ has a message for the same thing, ours has its id.
package event

import (
	"context"
	"log/slog"
	"time"
)

// A Message is one thing that the log can report. The last letter of its id gives its level: I informs,
// W and E warn, and A needs action.
type Message struct{ ID, Text string }

// The messages. docs/messages.md says what to do about each.
var (
	Switched      = Message{"CSQJ002I", "active log data set full; logging goes on in the next"}
	Archived      = Message{"CSQJ003I", "data set offloaded to an archive"}
	RangeLow      = Message{"CSQJ032E", "approaching the end of the RBA range"}
	OffloadFailed = Message{"CSQJ115E", "offload failed; will try again"}
	PlanReset     = Message{"CSQI045I", "the RBA is high; plan to widen or reset it"}
	ResetNow      = Message{"CSQI046E", "the RBA is very high; widen or reset it now"}
	StopAndReset  = Message{"CSQI047E", "the RBA is about to run out; stop, and widen or reset it"}
	LastDataSet   = Message{"CSQJ110E", "the last free active log data set is filling"}
	OutOfSpace    = Message{"CSQJ111A", "out of space in the active log data sets"}
	LongUnit      = Message{"CSQJ160I", "a unit was still open when a data set that it wrote was offloaded"}
	LongerUnit    = Message{"CSQJ161I", "a unit is still open after several offloads"}
	Checkpointed  = Message{"CSQP019I", "checkpoint complete"}
	RestartFrom   = Message{"CSQR003I", "restarting from a checkpoint"}
	RestartUnits  = Message{"CSQR004I", "units of recovery at restart"}
	InDoubt       = Message{"CSQR007I", "a unit is in doubt"}
	Shunted       = Message{"CSQR026I", "a long unit was shunted"}
	ShuntFailed   = Message{"CSQR027I", "a long unit could not be shunted; its original records are kept"}
	RestartBegun  = Message{"CSQR001I", "restart begun"}
	RestartEnded  = Message{"CSQR002I", "restart complete"}

	Repaired         = Message{"RLOG001W", "damaged blocks rewritten"}
	CopyRetired      = Message{"RLOG002E", "log copy retired; logging goes on with one copy"}
	CopyRebuilt      = Message{"RLOG003I", "log copy rebuilt; logging is dual"}
	RebuildFailed    = Message{"RLOG004E", "log copy could not be rebuilt; will try again"}
	Failed           = Message{"RLOG005A", "no copy of the log can be written; mend the cause and reopen"}
	CopyUnread       = Message{"RLOG006W", "one log copy cannot be used; the other may be out of date"}
	Uncatalogued     = Message{"RLOG007W", "the catalogue is full; an archive that is still needed is kept outside it"}
	Unarchived       = Message{"RLOG008W", "the disk is full; a data set that nothing holds is reused without an archive"}
	ArchivedDamage   = Message{"RLOG009E", "blocks that are damaged in every copy are archived as blanks"}
	CheckpointFailed = Message{"RLOG011E", "a checkpoint failed; the last one stands"}
	BackedUp         = Message{"RLOG012I", "backup complete"}
	BackupFailed     = Message{"RLOG013E", "a backup failed; will try again"}
	BackupDropped    = Message{"RLOG014W", "the disk is full; the log has let go of its own backup, and will take another when there is room"}
	TidyFailed       = Message{"RLOG010W", "archives could not be expired or copied; will try again"}
)

// The messages of channels.
var (
	ChannelStarted   = Message{"CSQX500I", "channel started"}
	ChannelEnded     = Message{"CSQX501I", "channel no longer active"}
	CurrentLimit     = Message{"CSQX513E", "the limit of current channels has been reached"}
	SequenceError    = Message{"CSQX526E", "the two ends of a channel disagree on its sequence number"}
	MessageBuried    = Message{"CSQX548E", "a message is going to the dead-letter queue"}
	ActiveLimit      = Message{"CSQX573E", "the limit of active channels has been reached"}
	ChannelFailed    = Message{"CSQX599E", "channel ended abnormally"}
	ChannelActivated = Message{"RLOG017I", "a channel that was waiting has got a slot"}
	NotRepository    = Message{"CSQX427E", "a manual cluster sender leads to a queue manager that is not a full repository"}
	RepositoryFailed = Message{"RLOG019E", "the cluster repository could not do its work; will try again"}
	ChannelRefused   = Message{"RLOG018W", "a connection was refused"}
	StraySender      = Message{"RLOG020W", "a manual cluster sender cannot start"}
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
		if m != PlanReset { // it informs, but of something that an operator must not miss
			level = slog.LevelInfo
		}
	case 'A':
		level = slog.LevelError
	}
	l.Logger.LogAttrs(context.Background(), level, m.ID+" "+m.Text, attrs...)
}

// Cause is the attribute for the error behind a message.
func Cause(err error) slog.Attr { return slog.String("cause", err.Error()) }

// A Repeat is a message that would flood the log if it were said each time it is true. It is not safe for
// concurrent use.
type Repeat struct{ said time.Time }

// Due reports whether the message has not been said in the last ten seconds, and if so takes it to be said now.
func (r *Repeat) Due() bool {
	due := time.Since(r.said) >= 10*time.Second
	if due {
		r.said = time.Now()
	}
	return due
}
