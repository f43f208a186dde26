package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/store"
)

// unlimitedDepth is MQ's greatest MAXDEPTH, and stands for no limit.
const unlimitedDepth = 999_999_999

var lacksOfQueue = lacks(map[string][]string{
	"PUT": {"ENABLED"}, "GET": {"ENABLED"}, "DEFPSIST": {"YES"}, "DEFPRTY": {"0"}, "MSGDLVSQ": {"PRIORITY"}, "MAXMSGL": {"104857600"},
	"USAGE": {"NORMAL"}, "QSGDISP": {"QMGR"}, "CFSTRUCT": {""}, "STGCLASS": {"DEFAULT", ""}, "CLUSTER": {""}, "CLUSNL": {""},
	"SHARE": {""}, "NOSHARE": nil, "DEFSOPT": {"SHARED"}, "NOTRIGGER": {""}, "TRIGGER": nil, "STREAMQ": {""}, "CUSTOM": {""},
	"QDPHIEV": {"DISABLED"}, "QDPLOEV": {"DISABLED"}, "QDPMAXEV": {"DISABLED"}, "QSVCIEV": {"NONE"}, "CAPEXPRY": {"NOLIMIT"},
	"MAXFSIZE": {"DEFAULT"}, "SCOPE": {"QMGR"}, "CLCHNAME": {""}, "DISTL": {"NO"}, "PROPCTL": {"COMPAT", "ALL"},
},
	// These matter only with a feature that is refused above, or to MQ's own speed and accounts.
	"ACCTQ", "CLWLPRTY", "CLWLRANK", "CLWLUSEQ", "DEFBIND", "DEFPRESP", "DEFREADA", "FORCE", "HARDENBO", "IMGRCOVQ", "INDXTYPE",
	"INITQ", "MONQ", "NOHARDENBO", "NPMCLASS", "OTELPCTL", "OTELTRAC", "PROCESS", "QDEPTHHI", "QDEPTHLO", "QSVCINT", "RETINTVL", "STATQ", "STRMQOS",
	"TRIGDATA", "TRIGDPTH", "TRIGMPRI", "TRIGTYPE",
)

func (a *Admin) queueCommands() []Command {
	alter := map[string]Check{
		"DESCR": AnyText, "MAXDEPTH": Between(1, unlimitedDepth), "BOTHRESH": Between(0, 8000), "BOQNAME": AnyText,
	}
	define := map[string]Check{"PSID": Between(0, idMax), "LIKE": AnyText, "REPLACE": nil, "NOREPLACE": nil}
	maps.Copy(define, alter)
	local := lacks(map[string][]string{"QSGDISP": {"QMGR", "LIVE"}})
	commands := []Command{
		{Verb: "DEFINE", Name: oneName, Params: define, Lacks: lacksOfQueue, Run: a.define(a.defineQueue)},
		{Verb: "ALTER", Name: oneName, Params: alter, Lacks: lacksOfQueue, Run: a.define(a.alterQueue)},
		{Verb: "DELETE", Name: oneName, Params: map[string]Check{"PURGE": nil, "NOPURGE": nil}, Lacks: local, Run: a.deleteQueue},
		{Verb: "CLEAR", Name: oneName, Lacks: local, Run: a.clearQueue},
		{
			Verb: "DISPLAY", Name: AnyText, Lacks: local, List: a.listQueues,
			Text: []string{"TYPE", "BOQNAME", "DESCR"}, Numbers: []string{"CURDEPTH", "MAXDEPTH", "PSID", "BOTHRESH"},
		},
	}
	for i := range commands {
		commands[i].Object, commands[i].needsStore = "QLOCAL", true
	}
	everyQueue := commands[len(commands)-1]
	everyQueue.Object = "QUEUE"
	return append(commands, everyQueue)
}

func oneName(name string) (string, error) {
	if mqsc.Generic(name) {
		return "", errors.New("want one name; only DISPLAY takes a generic one")
	}
	return name, nil
}

func (a *Admin) listQueues(*Request) (objects []Object) {
	for _, q := range a.store.Queues() {
		objects = append(objects, Object{
			{"QUEUE", q.Name}, {"TYPE", "QLOCAL"}, number("CURDEPTH", q.Entries), number("MAXDEPTH", cmp.Or(q.MaxDepth, unlimitedDepth)),
			number("PSID", q.PageSet), number("BOTHRESH", q.MaxAttempts), {"BOQNAME", q.DeadLetter}, {"DESCR", q.Notes},
		})
	}
	return objects
}

func (a *Admin) queue(name string) (*store.Queue, error) {
	q, err := a.store.FindQueue(name)
	if errors.Is(err, store.ErrNoObject) {
		err = notFound("QLOCAL", name)
	}
	return q, err
}

func (a *Admin) defineQueue(ctx context.Context, r *Request) error {
	var opts store.QueueOptions
	if r.Has("LIKE") {
		model, err := a.queue(r.Params["LIKE"])
		if err != nil {
			return err
		}
		opts = model.Options()
	}
	if old, err := a.store.FindQueue(r.Name); err == nil {
		if !r.Has("REPLACE") {
			return fmt.Errorf("QLOCAL(%s) exists already; add REPLACE, or use ALTER", r.Name)
		}
		opts.PageSet = old.Options().PageSet // its messages stay where they are
	}
	return a.setQueue(ctx, r, opts)
}

func (a *Admin) alterQueue(ctx context.Context, r *Request) error {
	q, err := a.queue(r.Name)
	if err != nil {
		return err
	}
	return a.setQueue(ctx, r, q.Options())
}

// setQueue gives a queue the request's settings, and takes the rest from opts.
func (a *Admin) setQueue(ctx context.Context, r *Request, opts store.QueueOptions) error {
	opts.PageSet, opts.MaxAttempts = r.Int("PSID", opts.PageSet), r.Int("BOTHRESH", opts.MaxAttempts)
	if r.Has("MAXDEPTH") {
		opts.MaxDepth = int64(r.Int("MAXDEPTH", 0) % unlimitedDepth)
	}
	if r.Has("BOQNAME") {
		opts.DeadLetter = strings.TrimRight(r.Params["BOQNAME"], " ")
	}
	if r.Has("DESCR") {
		opts.Notes = strings.TrimRight(r.Params["DESCR"], " ")
	}
	if !slices.ContainsFunc(a.store.Usage().PageSets, func(p store.PageSetUsage) bool { return p.ID == opts.PageSet }) {
		return fmt.Errorf("PSID(%d) is not defined; run DEFINE PSID(%[1]d) BUFFPOOL(0) first", opts.PageSet)
	} else if opts.MaxAttempts > 0 && opts.DeadLetter == r.Name {
		return errors.New("BOQNAME must be another queue")
	}
	_, err := a.store.DefineQueue(ctx, r.Name, opts)
	return err
}

func (a *Admin) clearQueue(ctx context.Context, r *Request) error {
	q, err := a.queue(r.Name)
	if err != nil {
		return err
	}
	return a.store.ClearQueue(ctx, q)
}

func (a *Admin) deleteQueue(ctx context.Context, r *Request) error {
	q, err := a.queue(r.Name)
	if err != nil {
		return err
	}
	if depth := q.Depth(); depth > 0 && !r.Has("PURGE") {
		return fmt.Errorf("QLOCAL(%s) has CURDEPTH(%d); add PURGE to delete its messages too", r.Name, depth)
	} else if !r.Has("PURGE") {
		return a.store.DeleteEmptyQueue(ctx, q)
	}
	return a.store.DeleteQueue(ctx, q)
}
