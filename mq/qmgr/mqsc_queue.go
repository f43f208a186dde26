package qmgr

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/admin"
	"example.com/reclog/store"
)

func (qm *QueueManager) transmissionAttributes() admin.QueueAttributes {
	return admin.QueueAttributes{
		Params: map[string]admin.Check{"USAGE": admin.OneOf("NORMAL", transmission), "TRIGGER": nil, "NOTRIGGER": nil},
		Set:    qm.setTransmission, Text: []string{"USAGE", "TRIGGER"}, Changed: func() { qm.channels.Rearm(); qm.clusters.Changed() },
		Show: func(a store.Attributes) admin.Object {
			if a.Get(usageKey) != transmission {
				return admin.Object{text("USAGE", "NORMAL")}
			}
			return admin.Object{text("USAGE", transmission), admin.YesNo("TRIGGER", a.Get(noTriggerKey) == "")}
		},
	}
}

func (qm *QueueManager) setTransmission(r *admin.Request, a store.Attributes) (store.Attributes, error) {
	transmits, shared := r.Text("USAGE", a.Get(usageKey)) == transmission, r.Params["QSGDISP"] == "SHARED"
	old, err := qm.store.FindQueue(r.Name)
	switch {
	case transmits && shared:
		return a, errors.New("a transmission queue cannot be shared")
	case !transmits && r.Has("TRIGGER"):
		return a, errors.New("TRIGGER is not supported but with USAGE(XMITQ), where it starts the channel; remove it")
	case err == nil && !shared && old.Depth() > 0 && transmits != (old.Options().Attributes.Get(usageKey) == transmission):
		return a, fmt.Errorf("QLOCAL(%s) has messages, which a change of USAGE would strand; empty it first", r.Name)
	case !transmits:
		return a.With(usageKey, "").With(noTriggerKey, ""), nil
	case r.Has("TRIGGER"):
		a = a.With(noTriggerKey, "")
	case r.Has("NOTRIGGER"):
		a = a.With(noTriggerKey, "YES")
	}
	return a.With(usageKey, transmission), nil
}

var (
	remoteText    = []string{"RNAME", "RQMNAME", "XMITQ"}
	lacksOfRemote = admin.Lacks(map[string][]string{
		"PUT": {"ENABLED"}, "DEFPSIST": {"YES"}, "DEFPRTY": {"0"}, "CLUSTER": {""}, "CLUSNL": {""}, "CUSTOM": {""}, "SCOPE": {"QMGR"},
		"QSGDISP": {"QMGR"}, "CAPEXPRY": {"NOLIMIT"},
	}, "CLWLPRTY", "CLWLRANK", "DEFBIND", "DEFPRESP", "FORCE", "OTELPCTL", "OTELTRAC")
)

func (qm *QueueManager) remoteCommands(a *admin.Admin) []admin.Command {
	remotes := definer[RemoteQueue]{"QREMOTE", qm.RemoteQueue, qm.setRemote}
	alter := map[string]admin.Check{"RNAME": admin.AnyText, "RQMNAME": admin.AnyText, "XMITQ": admin.AnyText, "DESCR": description}
	return []admin.Command{
		{Verb: "DEFINE", Object: "QREMOTE", Name: admin.OneName, Params: toDefine(alter), Lacks: lacksOfRemote, Run: a.Exclusive(remotes.define)},
		{Verb: "ALTER", Object: "QREMOTE", Name: admin.OneName, Params: alter, Lacks: lacksOfRemote, Run: a.Exclusive(remotes.alter)},
		{
			Verb: "DELETE", Object: "QREMOTE", Name: admin.OneName, Lacks: lacksScope,
			Run: a.Exclusive(func(ctx context.Context, r *admin.Request) error { return qm.DeleteRemoteQueue(ctx, r.Name) }),
		},
		{
			Verb: "DISPLAY", Object: "QREMOTE", Name: admin.AnyText, Lacks: lacksScope, List: admin.Lists(qm.listRemoteQueues),
			Text: append([]string{"TYPE", "DESCR"}, remoteText...),
		},
	}
}

// setRemote gives a remote queue the request's attributes, and takes the rest from q.
func (qm *QueueManager) setRemote(ctx context.Context, r *admin.Request, q RemoteQueue) error {
	q.Name, q.Queue, q.QueueManager = r.Name, r.Text("RNAME", q.Queue), r.Text("RQMNAME", q.QueueManager)
	q.TransmissionQueue, q.Description = r.Text("XMITQ", q.TransmissionQueue), r.Text("DESCR", q.Description)
	if q.Queue == "" || q.QueueManager == "" {
		return errors.New("a remote queue needs RNAME and RQMNAME; there are no aliases of queue managers")
	}
	return qm.DefineRemoteQueue(ctx, q)
}

func (qm *QueueManager) listRemoteQueues(*admin.Request) (objects []admin.Object) {
	for _, q := range qm.RemoteQueues() {
		objects = append(objects, admin.Object{
			text("QUEUE", q.Name), text("TYPE", "QREMOTE"), text("RNAME", q.Queue), text("RQMNAME", q.QueueManager),
			text("XMITQ", q.TransmissionQueue), text("DESCR", q.Description),
		})
	}
	return objects
}
