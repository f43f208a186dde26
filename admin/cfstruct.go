package admin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/store"
)

const sizeUnit = 1 << 10 // of SIZEMAX

var lacksOfStructure = Lacks(map[string][]string{"RECOVER": {"YES"}, "LIKE": nil},
	"CFCONLOS", "CFLEVEL", "DESCR", "DSBLOCK", "DSBUFS", "DSEXPAND", "DSGROUP", "OFFLD1SZ", "OFFLD1TH", "OFFLD2SZ", "OFFLD2TH",
	"OFFLD3SZ", "OFFLD3TH", "OFFLOAD", "RECAUTO",
)

func (a *Admin) structureCommands() []Command {
	size := Between(1<<20/sizeUnit, math.MaxInt32)
	commands := []Command{
		{
			Verb: "DEFINE", Name: OneName, Lacks: lacksOfStructure, Run: a.Exclusive(a.defineStructure),
			Params: map[string]Check{"SIZEMAX": size, "REPLACE": nil, "NOREPLACE": nil},
		},
		{Verb: "ALTER", Name: OneName, Lacks: lacksOfStructure, Run: a.Exclusive(a.alterStructure), Params: map[string]Check{"SIZEMAX": size}},
		{Verb: "DELETE", Name: OneName, Lacks: lacksScope, Run: a.onStructures((*store.Structure).Delete)},
		{Verb: "BACKUP", Name: AnyText, Lacks: Lacks(nil, "EXCLINT"), Run: a.onStructures((*store.Structure).Backup)},
		{
			Verb: "RESET", Name: OneName, Lacks: lacksScope, Params: map[string]Check{"ACTION": OneOf("FAIL")}, Required: []string{"ACTION"},
			Run: a.onStructures(func(st *store.Structure, _ context.Context) error { st.Fail(); return nil }),
		},
		{
			Verb: "RECOVER", Name: OneName, takesList: true, Lacks: Lacks(map[string][]string{"TYPE": {"NORMAL"}}),
			Run: a.onStructures((*store.Structure).Recover),
		},
		{
			Verb: "DISPLAY", Name: AnyText, Lacks: Lacks(map[string][]string{"TYPE": {"SUMMARY", "BACKUP"}}), List: Lists(a.listStructures),
			Text: []string{"STATUS", "QMNAME", "BKUPDATE", "BKUPTIME", "REASON"}, Numbers: []string{"SIZEMAX", "SIZEUSED", "ENTSUSED"},
		},
	}
	for i := range commands {
		commands[i].Object, commands[i].NeedsStore = "CFSTRUCT", true
	}
	status := commands[len(commands)-1]
	status.Object = "CFSTATUS"
	return append(commands, status)
}

func (a *Admin) structure(name string) (*store.Structure, error) {
	st, err := a.store.FindStructure(name)
	if errors.Is(err, store.ErrNoObject) {
		err = NotFound("CFSTRUCT", name)
	}
	return st, err
}

// onStructures does something to each structure that a request names. One's failure does not stop the rest.
func (a *Admin) onStructures(do func(*store.Structure, context.Context) error) func(context.Context, *Request) error {
	return func(ctx context.Context, r *Request) (failures error) {
		names := r.names
		if mqsc.Generic(r.Name) {
			if names = a.matchStructures(r.Name); names == nil {
				return fmt.Errorf("no structure matches CFSTRUCT(%s); only a member of an open group has any", r.Name)
			}
		} else if names == nil {
			names = []string{r.Name}
		}
		for _, name := range names {
			st, err := a.structure(name)
			if err == nil {
				err = do(st, ctx)
			}
			failures = errors.Join(failures, err)
		}
		return failures
	}
}

func (a *Admin) matchStructures(pattern string) (names []string) {
	for _, st := range a.store.Structures() {
		if name := st.Info().Name; mqsc.Match(pattern, name) {
			names = append(names, name)
		}
	}
	return names
}

func (a *Admin) defineStructure(ctx context.Context, r *Request) error {
	if _, err := a.store.FindStructure(r.Name); err == nil && !r.Has("REPLACE") {
		return Exists("CFSTRUCT", r.Name)
	}
	return a.sizeStructure(ctx, r)
}

func (a *Admin) alterStructure(ctx context.Context, r *Request) error {
	if _, err := a.structure(r.Name); err != nil {
		return err
	}
	return a.sizeStructure(ctx, r)
}

func (a *Admin) sizeStructure(ctx context.Context, r *Request) error {
	_, err := a.store.DefineStructure(ctx, r.Name, store.StructureOptions{Size: int64(r.Int("SIZEMAX", 0)) * sizeUnit})
	return err
}

func (a *Admin) listStructures(*Request) (objects []Object) {
	for _, st := range structuresOf(a.store) {
		var messages int64
		for _, q := range st.Queues {
			messages += q.Depth
		}
		status, date, clock := "ACTIVE", "", ""
		if st.Failure != "" {
			status = "FAILED"
		}
		if !st.BackedUp.IsZero() {
			date, clock = st.BackedUp.Format(time.DateOnly), st.BackedUp.Format("15.04.05")
		}
		objects = append(objects, Object{
			{"CFSTRUCT", st.Name}, {"STATUS", status}, Number("SIZEMAX", st.Size/sizeUnit), Number("SIZEUSED", st.Used*100/max(st.Size, 1)),
			Number("ENTSUSED", messages), {"QMNAME", st.BackupIn}, {"BKUPDATE", date}, {"BKUPTIME", clock}, {"REASON", st.Failure},
		})
	}
	return objects
}
