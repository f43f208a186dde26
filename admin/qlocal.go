package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/store"
)

// unlimitedDepth is MQ's greatest MAXDEPTH, and stands for no limit.
const unlimitedDepth = 999_999_999

var lacksOfQueue = Lacks(map[string][]string{
	"PUT": {"ENABLED"}, "GET": {"ENABLED"}, "DEFPSIST": {"YES"}, "DEFPRTY": {"0"}, "MSGDLVSQ": {"PRIORITY"}, "MAXMSGL": {"104857600"},
	"USAGE": {"NORMAL"}, "STGCLASS": {"DEFAULT", ""}, "CLUSTER": {""}, "CLUSNL": {""},
	"SHARE": {""}, "NOSHARE": nil, "DEFSOPT": {"SHARED"}, "NOTRIGGER": {""}, "TRIGGER": nil, "STREAMQ": {""}, "CUSTOM": {""},
	"QDPHIEV": {"DISABLED"}, "QDPLOEV": {"DISABLED"}, "QDPMAXEV": {"DISABLED"}, "QSVCIEV": {"NONE"}, "CAPEXPRY": {"NOLIMIT"},
	"MAXFSIZE": {"DEFAULT"}, "SCOPE": {"QMGR"}, "CLCHNAME": {""}, "DISTL": {"NO"}, "PROPCTL": {"COMPAT", "ALL"},
	"CLWLPRTY": {"0"}, "CLWLRANK": {"0"}, "CLWLUSEQ": {"QMGR", "LOCAL"},
},
	// These matter only with a feature that is refused above, or to MQ's own speed and accounts.
	"ACCTQ", "DEFBIND", "DEFPRESP", "DEFREADA", "FORCE", "HARDENBO", "IMGRCOVQ", "INDXTYPE",
	"INITQ", "MONQ", "NOHARDENBO", "NPMCLASS", "OTELPCTL", "OTELTRAC", "PROCESS", "QDEPTHHI", "QDEPTHLO", "QSVCINT", "RETINTVL", "STATQ", "STRMQOS",
	"TRIGDATA", "TRIGDPTH", "TRIGMPRI", "TRIGTYPE",
)

func (a *Admin) queueCommands() []Command {
	which := map[string]Check{"QSGDISP": OneOf("QMGR", "SHARED"), "CFSTRUCT": AnyText}
	remove := map[string]Check{"PURGE": nil, "NOPURGE": nil}
	alter := map[string]Check{
		"DESCR": AnyText, "MAXDEPTH": Between(1, unlimitedDepth), "BOTHRESH": Between(0, 8000), "BOQNAME": AnyText,
	}
	define := map[string]Check{"PSID": Between(0, idMax), "LIKE": AnyText, "REPLACE": nil, "NOREPLACE": nil}
	maps.Copy(remove, which)
	maps.Copy(alter, which)
	maps.Copy(define, alter)
	commands := []Command{
		{Verb: "DEFINE", Name: OneName, Params: define, Lacks: lacksOfQueue, Run: a.Exclusive(a.defineQueue)},
		{Verb: "ALTER", Name: OneName, Params: alter, Lacks: lacksOfQueue, Run: a.Exclusive(a.alterQueue)},
		{Verb: "DELETE", Name: OneName, Params: remove, Lacks: lacksScope, Run: a.deleteQueue},
		{Verb: "CLEAR", Name: OneName, Params: which, Lacks: lacksScope, Run: a.clearQueue},
		{
			Verb: "DISPLAY", Name: AnyText, Lacks: lacksScope, List: Lists(a.listQueues),
			Params: map[string]Check{"QSGDISP": OneOf("LIVE", "ALL", "QMGR", "SHARED"), "CFSTRUCT": AnyText},
			Text:   []string{"TYPE", "BOQNAME", "DESCR", "QSGDISP", "CFSTRUCT"}, Numbers: []string{"CURDEPTH", "MAXDEPTH", "PSID", "BOTHRESH"},
		},
	}
	for i := range commands {
		commands[i].Object, commands[i].NeedsStore = "QLOCAL", true
	}
	everyQueue := commands[len(commands)-1]
	everyQueue.Object, everyQueue.List = "QUEUE", Lists(a.listEveryQueue)
	return append(commands, everyQueue)
}

func (a *Admin) listQueues(r *Request) (objects []Object) {
	structures := a.store.Structures()
	list := func(queues []store.ObjectInfo, disposition, structure string) {
		if r.structure() != "" && (structure == "" || !mqsc.Match(r.structure(), structure)) {
			return
		}
		for _, q := range queues {
			o := Object{
				{"QUEUE", q.Name}, {"TYPE", "QLOCAL"}, Number("CURDEPTH", q.Entries), Number("MAXDEPTH", cmp.Or(q.MaxDepth, unlimitedDepth)),
				Number("PSID", q.PageSet), Number("BOTHRESH", q.MaxAttempts), {"BOQNAME", q.DeadLetter}, {"DESCR", q.Notes},
			}
			if structure != "" {
				o = slices.DeleteFunc(o, func(a Attribute) bool { return a.Key == "PSID" })
			}
			if len(structures) > 0 || r.by == "QSGDISP" || slices.Contains(r.asked, "QSGDISP") {
				o = append(o, Attribute{"QSGDISP", disposition}, Attribute{"CFSTRUCT", structure})
			}
			for _, more := range a.attributes {
				o = append(o, more.Show(q.Attributes)...)
			}
			objects = append(objects, o)
		}
	}
	if !r.shared() {
		list(a.store.Queues(), "QMGR", "")
	}
	if r.Params["QSGDISP"] != "QMGR" {
		for _, st := range structures {
			list(st.Queues(), "SHARED", st.Info().Name)
		}
	}
	return objects
}

// queue finds a request's queue, and where it is.
func (a *Admin) queue(r *Request) (in home, q *store.Queue, err error) {
	if in, err = a.home(r); err == nil {
		q, err = in.FindQueue(r.Name)
	}
	if !errors.Is(err, store.ErrNoObject) {
		return in, q, err
	} else if _, err := a.structureWith(r.Name); err == nil && !r.shared() {
		return nil, nil, fmt.Errorf("QLOCAL(%s) is shared; add QSGDISP(SHARED)", r.Name)
	}
	return nil, nil, NotFound("QLOCAL", r.Name)
}

func (a *Admin) defineQueue(ctx context.Context, r *Request) error {
	in, err := a.home(r)
	if errors.Is(err, store.ErrNoObject) {
		return errors.New("a new shared queue needs CFSTRUCT(name)")
	} else if err != nil {
		return err
	} else if _, err := in.FindQueue(r.Name); err != nil && a.elsewhere(r.Name) {
		return fmt.Errorf("%s is the name of a remote queue; delete that first, or choose another", r.Name)
	}
	var opts store.QueueOptions
	if r.Has("LIKE") {
		model, err := a.anyQueue(r.Params["LIKE"])
		if errors.Is(err, store.ErrNoObject) {
			return NotFound("QLOCAL", r.Params["LIKE"])
		} else if err != nil {
			return err
		}
		opts = model.Options()
		if r.shared() {
			opts.PageSet = 0
		}
	}
	if old, err := in.FindQueue(r.Name); err == nil {
		if !r.Has("REPLACE") {
			return Exists("QLOCAL", r.Name)
		}
		opts.PageSet = old.Options().PageSet // its messages stay where they are
	} else if other, err := a.structureWith(r.Name); err == nil && r.shared() {
		return fmt.Errorf("QLOCAL(%s) exists already, in CFSTRUCT(%s), and cannot be moved", r.Name, other.Info().Name)
	}
	return a.setQueue(ctx, r, in, opts)
}

func (a *Admin) alterQueue(ctx context.Context, r *Request) error {
	in, q, err := a.queue(r)
	if err != nil {
		return err
	}
	return a.setQueue(ctx, r, in, q.Options())
}

// setQueue gives a queue the request's settings, and takes the rest from opts.
func (a *Admin) setQueue(ctx context.Context, r *Request, in home, opts store.QueueOptions) error {
	opts.PageSet, opts.MaxAttempts = r.Int("PSID", opts.PageSet), r.Int("BOTHRESH", opts.MaxAttempts)
	if r.Has("MAXDEPTH") {
		opts.MaxDepth = int64(r.Int("MAXDEPTH", 0) % unlimitedDepth)
	}
	opts.DeadLetter, opts.Notes = r.Text("BOQNAME", opts.DeadLetter), r.Text("DESCR", opts.Notes)
	for _, more := range a.attributes {
		var err error
		if opts.Attributes, err = more.Set(r, opts.Attributes); err != nil {
			return err
		}
	}
	defer a.queueChanged()
	_, err := in.DefineQueue(ctx, r.Name, opts)
	bad, ok := errors.AsType[*store.OptionError](err) // which speaks of the store's options, not of MQSC's
	switch {
	case ok && bad.Option == "DeadLetter":
		return errors.New("BOQNAME must be another queue")
	case ok && bad.Option == "PageSet":
		if q, err := in.FindQueue(r.Name); err == nil {
			return fmt.Errorf("QLOCAL(%s) is in PSID(%d), and cannot be moved", r.Name, q.Options().PageSet)
		}
		return fmt.Errorf("PSID(%d) is not defined; run DEFINE PSID(%[1]d) BUFFPOOL(0) first", opts.PageSet)
	}
	return err
}

func (a *Admin) clearQueue(ctx context.Context, r *Request) error {
	_, q, err := a.queue(r)
	if err != nil {
		return err
	}
	return a.store.ClearQueue(ctx, q)
}

func (a *Admin) deleteQueue(ctx context.Context, r *Request) error {
	_, q, err := a.queue(r)
	if err != nil {
		return err
	}
	defer a.queueChanged()
	if depth := q.Depth(); depth > 0 && !r.Has("PURGE") {
		return fmt.Errorf("QLOCAL(%s) has CURDEPTH(%d); add PURGE to delete its messages too", r.Name, depth)
	} else if !r.Has("PURGE") {
		return a.store.DeleteEmptyQueue(ctx, q)
	}
	return a.store.DeleteQueue(ctx, q)
}
