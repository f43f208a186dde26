package qmgr

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/admin"
	"example.com/reclog/internal/mqsc"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/store"
)

// scopeOf returns a scope as the request's keywords for a cluster and for a namelist leave it.
func scopeOf(r *admin.Request, one, list string, old channel.Scope) (channel.Scope, error) {
	scope := channel.Scope{Cluster: r.Text(one, old.Cluster), Namelist: r.Text(list, old.Namelist)}
	if scope.Cluster != "" && scope.Namelist != "" {
		return scope, fmt.Errorf("%s and %s cannot both be set; blank one, as with %[1]s(' ')", one, list)
	}
	return scope, scope.Check()
}

const notFixed = "NOTFIXED"

// clusterAttributes are set after the attributes for transmission, so that they see the new USAGE.
var clusterAttributes = admin.QueueAttributes{
	Params: map[string]admin.Check{"CLUSTER": admin.AnyText, "CLUSNL": admin.AnyText, "DEFBIND": admin.OneOf(notFixed, "OPEN", "GROUP")},
	Set:    setClusterAttributes, Text: []string{"CLUSTER", "CLUSNL", "DEFBIND"},
	Show: func(a store.Attributes) admin.Object {
		if scope := cluster.QueueScope(a); scope != (channel.Scope{}) {
			return admin.Object{text("CLUSTER", scope.Cluster), text("CLUSNL", scope.Namelist), text("DEFBIND", notFixed)}
		}
		return nil
	},
}

func setClusterAttributes(r *admin.Request, a store.Attributes) (store.Attributes, error) {
	scope, err := scopeOf(r, "CLUSTER", "CLUSNL", cluster.QueueScope(a))
	switch {
	case err != nil:
		return a, err
	case scope == channel.Scope{}:
	case r.Params["QSGDISP"] == "SHARED":
		return a, errors.New("a shared queue cannot be a cluster queue")
	case a.Get(usageKey) == transmission:
		return a, errors.New("a transmission queue cannot be a cluster queue")
	case r.Text("DEFBIND", notFixed) != notFixed:
		return a, errors.New("each message for a cluster queue is routed by itself; remove DEFBIND, or use DEFBIND(NOTFIXED)")
	}
	return cluster.WithScope(a, scope), nil
}

func (qm *QueueManager) clusterCommands() []admin.Command {
	type params = map[string]admin.Check
	return []admin.Command{
		{
			Verb: "DISPLAY", Object: "CLUSQMGR", Name: admin.AnyText, Lacks: lacksScope, List: admin.Lists(qm.listMembers),
			Params: params{"CLUSTER": admin.AnyText, "CHANNEL": admin.AnyText}, Always: []string{"CLUSTER", "CHANNEL", "REASON"},
			Text: []string{"CLUSTER", "CHANNEL", "CONNAME", "DEFTYPE", "QMTYPE", "STATUS", "REASON"},
		},
		{
			Verb: "DISPLAY", Object: "QCLUSTER", Name: admin.AnyText, Lacks: lacksScope, List: admin.Lists(qm.listClusterQueues),
			Params: params{"CLUSTER": admin.AnyText}, Always: []string{"CLUSTER", "CLUSQMGR"}, Text: []string{"TYPE", "CLUSTER", "CLUSQMGR"},
		},
		{
			Verb: "RESET", Object: "CLUSTER", Name: admin.OneName, Lacks: admin.Lacks(map[string][]string{"QUEUES": {"YES"}, "QMID": nil}),
			Params: params{"ACTION": admin.OneOf("FORCEREMOVE"), "QMNAME": admin.OneName}, Required: []string{"ACTION", "QMNAME"},
			Run: func(ctx context.Context, r *admin.Request) error {
				return qm.clusters.Remove(ctx, r.Name, r.Text("QMNAME", ""))
			},
		},
		{Verb: "REFRESH", Object: "CLUSTER", Name: admin.AnyText, Lacks: admin.Lacks(map[string][]string{"REPOS": {"NO"}}), Run: qm.refresh},
	}
}

func (qm *QueueManager) listMembers(r *admin.Request) (objects []admin.Object) {
	for _, e := range qm.clusters.Entries() {
		if !mqsc.Match(r.Text("CLUSTER", "*"), e.Cluster) || !mqsc.Match(r.Text("CHANNEL", "*"), e.Channel) {
			continue
		}
		role := "NORMAL"
		if e.Full {
			role = "REPOS"
		}
		object := admin.Object{
			text("CLUSQMGR", e.Member), text("CLUSTER", e.Cluster), text("CHANNEL", e.Channel), text("CONNAME", e.Address),
			text("DEFTYPE", string(e.Type)), text("QMTYPE", role), text("STATUS", string(e.State)),
		}
		if e.Reason != "" {
			object = append(object, text("REASON", e.Reason))
		}
		objects = append(objects, object)
	}
	return objects
}

func (qm *QueueManager) listClusterQueues(r *admin.Request) (objects []admin.Object) {
	for _, q := range qm.clusters.Queues() {
		if mqsc.Match(r.Text("CLUSTER", "*"), q.Cluster) {
			objects = append(objects, admin.Object{text("QUEUE", q.Name), text("TYPE", "QCLUSTER"), text("CLUSTER", q.Cluster), text("CLUSQMGR", q.Member)})
		}
	}
	return objects
}

func (qm *QueueManager) refresh(_ context.Context, r *admin.Request) (err error) {
	if !mqsc.Generic(r.Name) {
		return qm.clusters.Refresh(r.Name)
	}
	for _, e := range qm.clusters.Entries() {
		if err == nil && e.Type == cluster.Own && mqsc.Match(r.Name, e.Cluster) {
			err = qm.clusters.Refresh(e.Cluster)
		}
	}
	return err
}
