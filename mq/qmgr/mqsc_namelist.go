package qmgr

import (
	"context"
	"strings"

	"example.com/reclog/admin"
	"example.com/reclog/mq/cluster"
)

func (qm *QueueManager) namelistCommands(a *admin.Admin) []admin.Command {
	namelists := definer[cluster.Namelist]{"NAMELIST", qm.namelist, qm.setNamelist}
	alter, plural := map[string]admin.Check{"NAMES": admin.AnyText, "DESCR": description}, []string{"NAMES"}
	lacks := admin.Lacks(map[string][]string{"QSGDISP": {"QMGR"}, "NLTYPE": {"NONE", "CLUSTER"}})
	return []admin.Command{
		{Verb: "DEFINE", Object: "NAMELIST", Name: admin.OneName, Params: toDefine(alter), Plural: plural, Lacks: lacks, Run: a.Exclusive(namelists.define)},
		{Verb: "ALTER", Object: "NAMELIST", Name: admin.OneName, Params: alter, Plural: plural, Lacks: lacks, Run: a.Exclusive(namelists.alter)},
		{
			Verb: "DELETE", Object: "NAMELIST", Name: admin.OneName, Lacks: lacksScope,
			Run: a.Exclusive(func(ctx context.Context, r *admin.Request) error { return qm.clusters.DeleteNamelist(ctx, r.Name) }),
		},
		{
			Verb: "DISPLAY", Object: "NAMELIST", Name: admin.AnyText, Lacks: lacksScope, List: admin.Lists(qm.listNamelists),
			Text: []string{"NAMES", "DESCR"}, Numbers: []string{"NAMCOUNT"},
		},
	}
}

func (qm *QueueManager) namelist(name string) (cluster.Namelist, bool) {
	for _, n := range qm.clusters.Namelists() {
		if n.Name == name {
			return n, true
		}
	}
	return cluster.Namelist{}, false
}

// setNamelist gives a namelist the request's attributes, and takes the rest from n.
func (qm *QueueManager) setNamelist(ctx context.Context, r *admin.Request, n cluster.Namelist) error {
	n.Name, n.Description = r.Name, r.Text("DESCR", n.Description)
	if r.Has("NAMES") {
		n.Names = strings.Fields(strings.ReplaceAll(r.Params["NAMES"], ",", " "))
	}
	return qm.clusters.DefineNamelist(ctx, n)
}

func (qm *QueueManager) listNamelists(*admin.Request) (objects []admin.Object) {
	for _, n := range qm.clusters.Namelists() {
		objects = append(objects, admin.Object{
			text("NAMELIST", n.Name), admin.Number("NAMCOUNT", len(n.Names)), text("NAMES", strings.Join(n.Names, ",")), text("DESCR", n.Description),
		})
	}
	return objects
}
