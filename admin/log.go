package admin

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
)

func (a *Admin) logCommands() []Command {
	onlyLog := map[string]Check{"LOG": nil}
	return []Command{
		{Verb: "DISPLAY", Object: "LOG", Lacks: lacksScope, List: Lists(a.listLog)},
		{
			Verb: "SET", Object: "LOG", Run: a.setLog, Lacks: Lacks(nil, "DEALLCT", "MAXCNOFF", "MAXRTU", "WRTHRSH", "ZHYWRITE", "ZHYLINK"),
			Params: map[string]Check{"COMPLOG": OneOf("NONE", "RLE", "ANY", "ZSTD"), "MAXARCH": Between(1, 1000), "DEFAULT": nil},
		},
		{Verb: "DISPLAY", Object: "SYSTEM", Lacks: lacksScope, List: Lists(a.listSystem), Numbers: []string{"LOGLOAD"}},
		{
			Verb: "SET", Object: "SYSTEM", Run: a.setSystem, Lacks: Lacks(nil, "ACCTIME", "EXCLMSG", "SERVICE", "STATIME", "TRACTBL"),
			Params: map[string]Check{"LOGLOAD": Between(200, 16_000_000), "DEFAULT": nil},
		},
		{
			Verb: "ARCHIVE", Object: "LOG", Lacks: Lacks(map[string][]string{"MODE": nil, "TIME": nil, "CANCEL": nil, "OFFLOAD": nil}, "WAIT"),
			Run: func(ctx context.Context, _ *Request) error { return a.log.Offload(ctx) },
		},
		{
			Verb: "DEFINE", Object: "LOG", Lacks: Lacks(map[string][]string{"COPY": nil}),
			Run: func(ctx context.Context, _ *Request) error { return a.log.AddDataSet(ctx) },
		},
		{Verb: "SUSPEND", Object: "QMGR", Params: onlyLog, Required: []string{"LOG"}, Lacks: lacksScope, Run: a.suspend},
		{Verb: "RESUME", Object: "QMGR", Params: onlyLog, Required: []string{"LOG"}, Lacks: lacksScope, Run: a.resume},
	}
}

func (a *Admin) listLog(*Request) []Object {
	m, h := a.log.Map(), a.log.Health()
	settings := func(which string, m logmgr.Map) Object {
		return Object{
			{"TYPE", which}, {"COMPLOG", m.Compression.String()}, Number("MAXARCH", m.MaxArchives), YesNo("OFFLOAD", m.Archiving),
			YesNo("TWOACTV", len(m.Copies) > 1), YesNo("TWOARCH", len(m.Destinations) > 1),
			Number("LOGS", len(m.DataSets)), Number("LOGSIZE", m.DataSetSize),
		}
	}
	objects := []Object{settings("INITIAL", a.initial), settings("CURRENT", m)}

	var current logmgr.DataSetStatus
	full := 0
	for _, d := range m.DataSets {
		if d.Current {
			current = d
		} else if d.Status == "NOT REUSABLE" || d.Status == "TRUNCATED" {
			full++
		}
	}
	for i, c := range m.Copies {
		status := "ACTIVE"
		if c.Retired {
			status = "STOPPED"
		}
		objects = append(objects, Object{
			{"TYPE", "COPY"}, Number("COPY", i+1), {"STATUS", status}, Number("PCTFULL", 100*current.Range.Bytes()/m.DataSetSize),
			{"DSNAME", filepath.Join(c.Dir, current.Name)},
		})
	}
	offload := "AVAILABLE"
	switch {
	case !h.Archiving:
		offload = "OFF"
	case h.OffloadFailure != "":
		offload = "FAILING"
	case h.Backlog > 0:
		offload = "BUSY"
	}
	return append(objects, Object{
		{"TYPE", "STATUS"}, {"LOGRBA", m.Bounds.End.String()}, {"OFFLSTAT", offload}, {"OFFLRBA", m.Archived.String()},
		Number("FULLLOGS", full), YesNo("LOGSUSP", h.Suspended), {"OFFLERR", h.OffloadFailure},
	})
}

// settings returns the keywords of a SET command or, for DEFAULT, these initial ones.
func (r *Request) settings(initial map[string]string) (*Request, error) {
	switch {
	case len(r.Params) == 0:
		return nil, errors.New("there is nothing to set; give a setting, or DEFAULT")
	case !r.Has("DEFAULT"):
		return r, nil
	case len(r.Params) > 1:
		return nil, errors.New("DEFAULT sets everything, so give it alone")
	}
	return &Request{Params: initial}, nil
}

func (a *Admin) setLog(ctx context.Context, r *Request) error {
	r, err := r.settings(map[string]string{"COMPLOG": a.initial.Compression.String(), "MAXARCH": strconv.Itoa(a.initial.MaxArchives)})
	if err == nil && r.Has("COMPLOG") {
		var mode compress.Mode
		if mode, err = compress.ParseMode(r.Params["COMPLOG"]); err == nil {
			err = a.log.SetCompression(ctx, mode)
		}
	}
	if err == nil && r.Has("MAXARCH") {
		err = a.log.SetMaxArchives(ctx, r.Int("MAXARCH", 0))
	}
	return err
}

func (a *Admin) listSystem(*Request) []Object {
	return []Object{
		{{"TYPE", "INITIAL"}, Number("LOGLOAD", a.initial.LogLoad)},
		{{"TYPE", "CURRENT"}, Number("LOGLOAD", a.log.Map().LogLoad)},
	}
}

func (a *Admin) setSystem(ctx context.Context, r *Request) error {
	r, err := r.settings(map[string]string{"LOGLOAD": strconv.Itoa(a.initial.LogLoad)})
	if err != nil {
		return err
	}
	return a.log.SetLogLoad(ctx, r.Int("LOGLOAD", 0))
}

func (a *Admin) suspend(ctx context.Context, _ *Request) error {
	if a.log.Health().Suspended {
		return nil
	}
	return a.log.Suspend(ctx)
}

func (a *Admin) resume(context.Context, *Request) error {
	a.log.Resume()
	return nil
}
