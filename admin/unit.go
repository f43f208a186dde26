package admin

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
)

func (a *Admin) unitCommands() []Command {
	return []Command{
		{
			Verb: "DISPLAY", Object: "CONN", Name: AnyText, List: Lists(a.listUnits), Lacks: Lacks(map[string][]string{"TYPE": {"CONN", "ALL"}}),
			Text: []string{"UOWSTATE", "EXTURID", "QMURID", "HOLDRBA"}, Numbers: []string{"CHANGES"},
		},
		{
			Verb: "RESOLVE", Object: "INDOUBT", Name: AnyText, Run: a.resolve, Lacks: Lacks(map[string][]string{"NID": nil, "QMNAME": nil}),
			Params: map[string]Check{"ACTION": OneOf("COMMIT", "BACKOUT")}, Required: []string{"ACTION"},
		},
	}
}

var unitStates = map[string]string{"IN FLIGHT": "ACTIVE", "IN DOUBT": "UNRESOLVED", "IN BACKOUT": "BACKOUT"}

func (a *Admin) listUnits(*Request) (objects []Object) {
	for _, u := range a.log.Units() {
		objects = append(objects, Object{
			{"CONN", u.URID.String()}, {"UOWSTATE", unitStates[u.Status]}, {"EXTURID", u.XID}, {"QMURID", u.URID.String()},
			Number("CHANGES", u.Changes), {"HOLDRBA", u.Hold.String()},
		})
	}
	return objects
}

// GuardUnits has RESOLVE INDOUBT ask guard first, so that a layer above can keep the ending of its own units to
// itself. Call it before the Admin is in use.
func (a *Admin) GuardUnits(guard func(xid string) error) { a.guardUnit = guard }

func (a *Admin) resolve(ctx context.Context, r *Request) error {
	if a.guardUnit != nil {
		if err := a.guardUnit(r.Name); err != nil {
			return err
		}
	}
	commit, backout := a.log.CommitPrepared, a.log.RollbackPrepared
	if a.store != nil { // which has locks to let go of
		commit, backout = a.store.CommitPrepared, a.store.RollbackPrepared
	}
	end := backout
	if r.Params["ACTION"] == "COMMIT" {
		end = commit
	}
	err := end(ctx, r.Name)
	if errors.Is(err, logmgr.ErrNotInDoubt) {
		return fmt.Errorf("%w; give, in quotes, an EXTURID that DISPLAY CONN(*) shows", err)
	}
	return err
}
