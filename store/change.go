package store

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

	Key, Value []byte // in a table
	// Message is whole for an enqueue, and has only its ID for a dequeue.
	Message Message
	// Sequence tells the messages of a queue apart.
	Sequence uint64
}

var actions = [...][2]Action{
	opPut: {ActionSet, ActionEnqueue}, opMark: {ActionDelete, ActionDequeue},
	opRestore: {ActionRestore, ActionRestore}, opErase: {ActionErase, ActionErase}, opUnmark: {ActionUnmark, ActionUnmark},
	opMove: {ActionLease, ActionLease}, opDefine: {ActionDefine, ActionDefine}, opClear: {ActionClear, ActionClear},
	opDrop: {ActionDrop, ActionDrop}, opPool: {ActionBufferPool, ActionBufferPool}, opPageSet: {ActionPageSet, ActionPageSet},
}

// ParseChange decodes an operation of the resource [ResourceName], from [logmgr.Record.Ops]. The change refers to b.
func ParseChange(b []byte) (c Change, err error) {
	var o op
	if err := o.parse(b); err != nil {
		return c, err
	}
	if c.Action = actions[o.code][o.kind]; o.kind == tableKind {
		if c.Table, c.Key = string(o.name), o.key; o.code < opMove {
			c.Value = o.value
		}
		return c, nil
	}
	if c.Queue = string(o.name); o.code > opMove {
		return c, nil
	} else if len(o.key) < readyKeyBytes {
		return c, errMalformed
	}
	switch c.Sequence = placeOf(o.key).seq; {
	case o.code == opPut:
		c.Message, err = parseMessage(o.key, o.tag, o.value)
	case o.code == opMark:
		c.Message.ID = string(o.value)
	case o.code == opMove && len(o.value) == readyKeyBytes:
		c.Action = ActionReady
	}
	return c, err
}
