package admin

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"example.com/reclog/store"
)

const (
	idMax      = 99 // of a page set or a buffer pool
	buffersMin = 1 << 20 / store.PageBytes
)

func (a *Admin) pageSetCommands() []Command {
	id, buffers := Between(0, idMax), Between(buffersMin, math.MaxInt32)
	ofPool := Lacks(nil, "LOCATION", "PAGECLAS")
	ofSet := Lacks(map[string][]string{"EXPAND": {"SYSTEM", "USER"}, "DSN": nil})
	return []Command{
		{
			Verb: "DEFINE", Object: "BUFFPOOL", Name: id, Lacks: ofPool, Run: a.Exclusive(a.definePool), NeedsStore: true,
			Params: map[string]Check{"BUFFERS": buffers, "REPLACE": nil, "NOREPLACE": nil}, Required: []string{"BUFFERS"},
		},
		{
			Verb: "ALTER", Object: "BUFFPOOL", Name: id, Lacks: ofPool, Run: a.Exclusive(a.alterPool), NeedsStore: true,
			Params: map[string]Check{"BUFFERS": buffers}, Required: []string{"BUFFERS"},
		},
		{
			Verb: "DEFINE", Object: "PSID", Name: id, Lacks: ofSet, Run: a.Exclusive(a.definePageSet), NeedsStore: true,
			Params: map[string]Check{"BUFFPOOL": id},
		},
		{
			Verb: "ALTER", Object: "PSID", Name: id, Lacks: ofSet, Run: a.Exclusive(a.alterPageSet), NeedsStore: true,
			Params: map[string]Check{"BUFFPOOL": id}, Required: []string{"BUFFPOOL"},
		},
		{
			Verb: "DISPLAY", Object: "USAGE", Lacks: lacksScope, List: Lists(a.listUsage),
			Params: map[string]Check{"TYPE": OneOf("PAGESET", "DATASET", "ALL"), "PSID": pageSetOrAll},
		},
	}
}

func pageSetOrAll(value string) (string, error) {
	if value == "*" {
		return value, nil
	}
	return Between(0, idMax)(value)
}

// id returns a name that [Between] has checked.
func (r *Request) id() int {
	id, _ := strconv.Atoi(r.Name)
	return id
}

func (a *Admin) hasPool(id int) bool {
	return slices.ContainsFunc(a.store.Usage().Pools, func(p store.PoolUsage) bool { return p.ID == id })
}

func (a *Admin) definePool(ctx context.Context, r *Request) error {
	if a.hasPool(r.id()) && !r.Has("REPLACE") {
		return Exists("BUFFPOOL", r.Name)
	}
	return a.sizePool(ctx, r)
}

func (a *Admin) alterPool(ctx context.Context, r *Request) error {
	if !a.hasPool(r.id()) {
		return fmt.Errorf("BUFFPOOL(%s) was not found; use DEFINE", r.Name)
	}
	return a.sizePool(ctx, r)
}

func (a *Admin) sizePool(ctx context.Context, r *Request) error {
	return a.store.DefineBufferPool(ctx, r.id(), int64(r.Int("BUFFERS", 0))*store.PageBytes)
}

func (a *Admin) poolOf(pageSet int) (pool int, found bool) {
	for _, p := range a.store.Usage().PageSets {
		if p.ID == pageSet {
			return p.Pool, true
		}
	}
	return 0, false
}

func (a *Admin) definePageSet(ctx context.Context, r *Request) error {
	if pool, found := a.poolOf(r.id()); found && pool != r.Int("BUFFPOOL", 0) {
		return fmt.Errorf("PSID(%s) exists already, with BUFFPOOL(%d); use ALTER", r.Name, pool)
	}
	return a.store.DefinePageSet(ctx, r.id(), r.Int("BUFFPOOL", 0))
}

func (a *Admin) alterPageSet(ctx context.Context, r *Request) error {
	if _, found := a.poolOf(r.id()); !found {
		return fmt.Errorf("PSID(%s) was not found; use DEFINE", r.Name)
	}
	return a.store.DefinePageSet(ctx, r.id(), r.Int("BUFFPOOL", 0))
}

func (a *Admin) listUsage(r *Request) (objects []Object) {
	if a.store != nil && r.Params["TYPE"] != "DATASET" {
		u := a.store.Usage()
		for _, p := range u.PageSets {
			if r.Int("PSID", p.ID) == p.ID {
				objects = append(objects, Object{Number("PSID", p.ID), Number("BUFFPOOL", p.Pool), Number("PAGES", p.Pages), Number("USED", p.Used)})
			}
		}
		for _, p := range u.Pools {
			objects = append(objects, Object{
				Number("BUFFPOOL", p.ID), Number("BUFFERS", p.Size/store.PageBytes), Number("USED", p.Used/store.PageBytes),
				Number("HITS", p.Hits), Number("MISSES", p.Misses),
			})
		}
	}
	if r.Params["TYPE"] != "PAGESET" {
		m := a.log.Map()
		objects = append(objects, Object{{"MARK", m.Mark.String()}, {"LOGRBA", m.Bounds.End.String()}, {"HELDBY", m.HeldBy}})
		for _, h := range m.Holds {
			objects = append(objects, Object{{"HOLD", h.Name}, {"HOLDRBA", h.RBA.String()}})
		}
	}
	return objects
}
