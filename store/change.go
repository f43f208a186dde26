package store

import "example.com/reclog/store/internal/pager"

// An Action is a kind of change.
type Action string

// The actions. A feed reports those down to ActionDrop.
const (
	ActionSet     Action = "set"
	ActionDelete  Action = "delete"
	ActionEnqueue Action = "enqueue"
	ActionDequeue Action = "dequeue" // or acknowledge
	ActionDefine  Action = "define"
	ActionClear   Action = "clear"
	ActionDrop    Action = "drop" // of a whole queue or table

	ActionLease      Action = "lease" // or postpone
	ActionReady      Action = "ready" // a delayed or leased message falls due
	ActionRestore    Action = "restore"
	ActionErase      Action = "erase"
	ActionUnmark     Action = "put back"
	ActionBufferPool Action = "buffer pool"
	ActionPageSet    Action = "page set"
)

// A Change is one operation on the store, as the log has it.
type Change struct {
	Action Action
	// One of these names the object, unless the change is to a buffer pool or page set.
	Queue, Table string
	Structure    string // that has the queue, if it is shared

	Key, Value []byte // in a table
	// Message is whole for an enqueue, and has only its ID for a dequeue.
	Message Message
	// Sequence tells the messages of a queue apart.
	Sequence uint64

	// Settings are those of a define. A table has only a PageSet, as has a change to a page set.
	Settings QueueOptions
	// BufferPool is the pool that was defined, with PoolBytes, or the one that a page set was given.
	BufferPool int
	PoolBytes  int64
}

// An Outline is the part of a [Change] that can be decoded without allocation, for reading a whole log.
type Outline struct {
	Action       Action
	Queue, Table []byte
	Structure    []byte // that has the queue, if it is shared
	PageSet      int    // that it changes, unless it is to a buffer pool or a structure
	Key          []byte // in a table
	ID           []byte // of a message that is enqueued or dequeued
	Data         []byte // a value, or a message's body
	Sequence     uint64
}

var actions = [...][2]Action{
	opPut: {ActionSet, ActionEnqueue}, opMark: {ActionDelete, ActionDequeue},
	opRestore: {ActionRestore, ActionRestore}, opErase: {ActionErase, ActionErase}, opUnmark: {ActionUnmark, ActionUnmark},
	opMove: {ActionLease, ActionLease}, opDefine: {ActionDefine, ActionDefine}, opClear: {ActionClear, ActionClear},
	opDrop: {ActionDrop, ActionDrop}, opPool: {ActionBufferPool, ActionBufferPool}, opPageSet: {ActionPageSet, ActionPageSet},
}

// Parse decodes an operation, as [ParseChange] does. The outline refers to b.
func (l *Outline) Parse(b []byte) error { return l.parse(new(op), b) }

func (l *Outline) parse(o *op, b []byte) error {
	if err := o.parse(b); err != nil {
		return err
	}
	*l = Outline{Action: actions[o.code][o.kind], Structure: o.structure, PageSet: int(o.pageSet)}
	if o.code >= opPool {
		return malformedIf(len(o.key) != 1)
	} else if o.kind == tableKind {
		if l.Table, l.Key = o.name, o.key; o.code < opMove {
			l.Data = o.value
		}
		return nil
	}
	if l.Queue = o.name; o.code > opMove {
		return nil
	} else if len(o.key) < readyKeyBytes {
		return errMalformed
	}
	f := fields{rest: o.value}
	switch l.Sequence = placeOf(o.key).seq; {
	case o.code == opPut:
		_, l.ID, _, _ = f.bytes(), f.bytes(), f.number(), f.number()
		for headers := f.number(); headers > 0 && !f.bad; headers-- {
			_, _ = f.bytes(), f.bytes()
		}
		l.Data = f.rest
	case o.code == opMark:
		l.ID = o.value
	case o.code == opMove && len(o.value) == readyKeyBytes:
		l.Action = ActionReady
	}
	return malformedIf(f.bad)
}

// ParseChange decodes an operation of the resource [ResourceName] or [logmgr.SharedResource], from [logmgr.Record.Ops].
// The change refers to b.
func ParseChange(b []byte) (c Change, err error) {
	var o op
	var l Outline
	if err := l.parse(&o, b); err != nil {
		return c, err
	}
	c = Change{Action: l.Action, Queue: string(l.Queue), Table: string(l.Table), Structure: string(l.Structure), Key: l.Key, Sequence: l.Sequence}
	switch c.Action {
	case ActionEnqueue:
		c.Message, err = parseMessage(o.key, o.tag, o.value)
	case ActionDefine:
		f := fields{rest: o.value}
		c.Settings = parseOptions(&f)
		err = malformedIf(f.bad)
	case ActionBufferPool:
		c.BufferPool, c.PoolBytes = int(o.key[0]), int64(o.tag)
	case ActionPageSet:
		c.Settings.PageSet, c.BufferPool = int(o.key[0]), int(o.tag%pager.SetsMax)
	default:
		c.Value, c.Message.ID = l.Data, string(l.ID)
	}
	return c, err
}

func parseOptions(f *fields) QueueOptions {
	return QueueOptions{int(f.number() % pager.SetsMax), int64(f.number()), int(f.number()), string(f.bytes()), string(f.bytes()), Attributes(f.bytes())}
}

func malformedIf(bad bool) error {
	if bad {
		return errMalformed
	}
	return nil
}
