package qmgr

import (
	"context"
	"errors"
	"slices"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
)

// Admin returns the store's [admin.Admin], which also has the commands for channels, remote queues, clusters and
// the queue manager, and routes the messages that it puts.
func (qm *QueueManager) Admin() *admin.Admin { return qm.admin }

// AdminForLog is [admin.NewForLog], but knows a queue manager's commands, and replies that they need a store.
func AdminForLog(log *logmgr.Log) *admin.Admin {
	return new(QueueManager).extend(admin.NewForLog(log))
}

func (qm *QueueManager) extend(a *admin.Admin) *admin.Admin {
	for _, c := range slices.Concat(
		qm.settingCommands(a), qm.remoteCommands(a), qm.channelCommands(a), qm.controlCommands(), qm.clusterCommands(), qm.namelistCommands(a),
	) {
		c.NeedsStore = true
		a.Add(c)
	}
	a.AddQueueAttributes(qm.transmissionAttributes())
	a.AddQueueAttributes(clusterAttributes)
	a.SetRouter(admin.Router{
		Enqueue: qm.Enqueue, List: qm.listRemoteQueues, Text: remoteText,
		Elsewhere: func(name string) bool { _, ok := qm.RemoteQueue(name); return ok },
		Open:      func() bool { return qm.clusters.Member() },
	})
	return a
}

var lacksScope = admin.Lacks(map[string][]string{"QSGDISP": {"QMGR", "LIVE"}})

func text(key, value string) admin.Attribute { return admin.Attribute{Key: key, Value: value} }

func description(value string) (string, error) {
	if len(value) > 1<<10 {
		return "", errors.New("want at most 1 KiB")
	}
	return value, nil
}

func (qm *QueueManager) settingCommands(a *admin.Admin) []admin.Command {
	limit := admin.Between(1, 9999)
	return []admin.Command{
		{
			Verb: "ALTER", Object: "QMGR", Run: a.Exclusive(qm.alterSettings),
			Params: map[string]admin.Check{
				"MAXCHL": limit, "ACTCHL": limit, "DEADQ": admin.AnyText, "DESCR": description, "REPOS": admin.AnyText, "REPOSNL": admin.AnyText,
			},
			Lacks: admin.Lacks(map[string][]string{"CHLEV": {"ENABLED"}, "CHAD": {"DISABLED"}, "CHLAUTH": {"DISABLED"}, "CONNAUTH": {""}, "DEFXMITQ": {""}}, "FORCE"),
		},
		{
			Verb: "DISPLAY", Object: "QMGR", List: admin.Lists(qm.listSettings), Lacks: admin.Lacks(nil),
			Text: []string{"QMNAME", "DEADQ", "DESCR", "REPOS", "REPOSNL"}, Numbers: []string{"MAXCHL", "ACTCHL", "CURRENT", "ACTIVE"},
		},
	}
}

func (qm *QueueManager) alterSettings(ctx context.Context, r *admin.Request) error {
	full, err := scopeOf(r, "REPOS", "REPOSNL", qm.clusters.Full())
	if err != nil {
		return err
	}
	err = qm.Alter(ctx, func(s *Settings) {
		s.Limits.Current, s.Limits.Active = r.Int("MAXCHL", s.Limits.Current), r.Int("ACTCHL", s.Limits.Active)
		s.DeadLetterQueue, s.Description = r.Text("DEADQ", s.DeadLetterQueue), r.Text("DESCR", s.Description)
	})
	if err != nil || full == qm.clusters.Full() {
		return err
	}
	return qm.clusters.SetFull(ctx, full)
}

func (qm *QueueManager) listSettings(*admin.Request) []admin.Object {
	s, full := qm.Settings(), qm.clusters.Full()
	limits, used := qm.channels.Usage()
	return []admin.Object{{
		text("QMNAME", s.Name), text("DEADQ", s.DeadLetterQueue), admin.Number("MAXCHL", limits.Current), admin.Number("CURRENT", used.Current),
		admin.Number("ACTCHL", limits.Active), admin.Number("ACTIVE", used.Active), text("DESCR", s.Description),
		text("REPOS", full.Cluster), text("REPOSNL", full.Namelist),
	}}
}
