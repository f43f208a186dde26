package qmgr

import (
	"context"
	"fmt"
	"math"
	"time"

	"example.com/reclog/admin"
	"example.com/reclog/internal/mqsc"
	"example.com/reclog/mq/channel"
)

func (qm *QueueManager) controlCommands() []admin.Command {
	type params = map[string]admin.Check
	commands := []admin.Command{
		{Verb: "START", Run: func(ctx context.Context, r *admin.Request) error { return qm.channels.Start(ctx, r.Name) }},
		{
			Verb: "STOP", Params: params{"MODE": admin.OneOf("QUIESCE", "FORCE", "TERMINATE"), "STATUS": admin.OneOf("STOPPED", "INACTIVE")},
			Run: func(ctx context.Context, r *admin.Request) error {
				return qm.channels.Stop(ctx, r.Name, channel.StopOptions{Force: r.Text("MODE", "QUIESCE") != "QUIESCE", Inactive: r.Params["STATUS"] == "INACTIVE"})
			},
		},
		{Verb: "PING", Run: func(ctx context.Context, r *admin.Request) error {
			_, err := qm.channels.Ping(ctx, r.Name)
			return err
		}},
		{
			Verb: "RESET", Params: params{"SEQNUM": admin.Between(1, math.MaxInt)},
			Run: func(ctx context.Context, r *admin.Request) error {
				return qm.channels.Reset(ctx, r.Name, uint64(r.Int("SEQNUM", 1)))
			},
		},
		{
			Verb: "RESOLVE", Params: params{"ACTION": admin.OneOf("COMMIT", "BACKOUT")}, Required: []string{"ACTION"},
			Run: func(ctx context.Context, r *admin.Request) error {
				return qm.channels.Resolve(ctx, r.Name, r.Params["ACTION"] == "COMMIT")
			},
		},
	}
	lacks := admin.Lacks(map[string][]string{"CHLDISP": {"DEFAULT", "PRIVATE", "ALL"}, "CONNAME": nil, "QMNAME": nil}, "DATALEN", "MONITOR")
	for i := range commands {
		commands[i].Object, commands[i].Name, commands[i].Lacks = "CHANNEL", admin.OneName, lacks
	}
	return append(commands, admin.Command{
		Verb: "DISPLAY", Object: "CHSTATUS", Name: admin.AnyText, Params: params{"CURRENT": nil, "SAVED": nil}, Lacks: lacks, List: qm.listStatuses,
		Text:    []string{"CHLTYPE", "STATUS", "SUBSTATE", "CONNAME", "RQMNAME", "XMITQ", "INDOUBT", "CHSTADA", "CHSTATI", "REASON", "CURLUWID", "LSTLUWID"},
		Numbers: []string{"LSTSEQNO", "MSGS", "BATCHES", "BYTES", "RETRIES"},
	})
}

// guardBatch refuses a unit that is a channel's batch, which the channel may be about to settle the other way.
func (qm *QueueManager) guardBatch(xid string) error {
	if name, ok := qm.channels.BatchOwner(xid); ok {
		return fmt.Errorf("that unit is a channel's batch; start the channel, or stop it and use RESOLVE CHANNEL('%s')", name)
	}
	return nil
}

func (qm *QueueManager) listStatuses(ctx context.Context, r *admin.Request) (objects []admin.Object, _ error) {
	if r.Has("SAVED") {
		return qm.listSaved(ctx, r)
	}
	statuses := qm.channels.Statuses()
	for _, s := range statuses {
		if mqsc.Match(r.Name, s.Channel) {
			objects = append(objects, describeStatus(s))
		}
	}
	if d, err := qm.channels.Definition(r.Name); err == nil && objects == nil {
		objects = append(objects, admin.Object{text("CHANNEL", d.Name), text("CHLTYPE", string(d.Type)), text("STATUS", string(channel.Inactive))})
	}
	return objects, nil
}

func describeStatus(s channel.Status) admin.Object {
	o := admin.Object{
		text("CHANNEL", s.Channel), text("CHLTYPE", string(s.Type)), text("STATUS", string(s.State)), text("SUBSTATE", string(s.Substate)),
		text("CONNAME", s.Address), text("RQMNAME", s.Partner),
	}
	if s.Type.Sends() {
		o = append(o, text("XMITQ", s.TransmissionQueue), admin.YesNo("INDOUBT", s.InDoubt), admin.Number("RETRIES", s.Retries))
	}
	if !s.Started.IsZero() {
		o = append(o, admin.Number("LSTSEQNO", s.Sequence), admin.Number("MSGS", s.Messages), admin.Number("BATCHES", s.Batches), admin.Number("BYTES", s.Bytes),
			text("CHSTADA", s.Started.UTC().Format(time.DateOnly)), text("CHSTATI", s.Started.UTC().Format("15.04.05")))
	}
	if s.Err != nil {
		o = append(o, text("REASON", s.Err.Error()))
	}
	return o
}

func (qm *QueueManager) listSaved(ctx context.Context, r *admin.Request) (objects []admin.Object, _ error) {
	for _, d := range qm.channels.Definitions() {
		if !mqsc.Match(r.Name, d.Name) {
			continue
		}
		all, err := qm.channels.Saved(ctx, d.Name)
		if err != nil {
			return nil, err
		} else if all == nil && d.Name == r.Name { // it has yet to commit a batch
			all = []channel.Saved{{}}
		}
		for _, s := range all {
			batch := "LSTLUWID"
			if s.InDoubt {
				batch = "CURLUWID"
			}
			objects = append(objects, admin.Object{
				text("CHANNEL", d.Name), text("CHLTYPE", string(d.Type)), text("RQMNAME", s.Partner), admin.YesNo("INDOUBT", s.InDoubt),
				admin.Number("LSTSEQNO", s.Sequence), text(batch, fmt.Sprintf("%016X", s.Batch)),
			})
		}
	}
	return objects, nil
}
