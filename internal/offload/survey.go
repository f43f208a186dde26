package offload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A Lineage is a log as its archives alone describe it.
type Lineage struct {
	ID        format.LogID
	Kept      rba.Range // from its first archive to its last, with any gaps
	Ancestors []bsds.Era
}

// Survey returns the log whose archives are in a destination, with the logs that it was forked or restored from.
// If there are several, log must be the identity of one.
func (sh *Shelf) Survey(ctx context.Context, name string, log format.LogID) (*Lineage, error) {
	places, err := sh.openAll(ctx, []place{{name: name, outside: true}})
	if err != nil {
		return nil, err
	}
	p := places[0]
	objects, err := p.List(ctx, "")
	if err != nil {
		return nil, err
	}
	ranges := map[format.LogID][]rba.Range{}
	for _, o := range objects {
		if id, r, ok := format.ParseArchiveName(o.Name); ok {
			ranges[id] = append(ranges[id], r)
		}
	}
	// A log's first archives start with blocks of the log that it came from.
	before, tips := map[format.LogID][]bsds.Era{}, maps.Clone(ranges)
	for id, rs := range ranges {
		if before[id], err = identities(ctx, p, id, rs...); err != nil {
			return nil, err
		}
		for _, era := range before[id] {
			delete(tips, era.ID)
		}
	}
	if log == 0 && len(tips) == 1 {
		log = slices.Collect(maps.Keys(tips))[0]
	}
	switch {
	case len(ranges) == 0:
		return nil, fmt.Errorf("%w: %s holds no archives", fault.ErrNoLog, p.path(""))
	case ranges[log] == nil:
		var ids []string
		for _, id := range slices.Sorted(maps.Keys(ranges)) {
			ids = append(ids, id.String())
		}
		return nil, fmt.Errorf("logmgr: %s holds the archives of these logs; name one: %s", p.path(""), strings.Join(ids, ", "))
	}
	return trace(log, ranges, before, bsds.Destinations{name}), nil
}

// trace follows a log back through its forebears, as long as they have archives that it did not make again.
func trace(log format.LogID, ranges map[format.LogID][]rba.Range, before map[format.LogID][]bsds.Era, to bsds.Destinations) *Lineage {
	own := ranges[log]
	l := &Lineage{ID: log, Kept: rba.Range{Start: own[0].Start, End: own[len(own)-1].End}}
	for eras := before[log]; len(eras) > 0; {
		for i := range eras {
			eras[i].Archived, eras[i].To, eras[i].Shared = l.Kept.Start, to, true
		}
		// The first of them made the archives before; any others' blocks are all in this one.
		parent := eras[0].ID
		l.Ancestors, eras = append(eras, l.Ancestors...), nil
		if rs := ranges[parent]; len(rs) > 0 && rs[0].Start < l.Kept.Start {
			l.Kept.Start, eras = rs[0].Start, before[parent]
		}
	}
	return l
}

// identities returns the other logs whose blocks a log's archives start with. They fill several if it was forked with
// data sets still to offload. Damage is left for a reader to report.
func identities(ctx context.Context, p place, log format.LogID, ranges ...rba.Range) (eras []bsds.Era, _ error) {
	scan := func(r rba.Range) (reached bool, _ error) {
		rd, err := openReader(ctx, p, log, r)
		if err != nil {
			return false, err
		}
		defer rd.close()
		for at := r.Start; at < r.End; at += format.BlockBytes {
			blocks, err := rd.from(ctx, at)
			if err != nil {
				return false, err
			}
			switch id := format.BlockAt(blocks, 0).Header().Log; {
			case id == log:
				return true, nil
			case id == 0: // a blank
			case len(eras) == 0 || eras[len(eras)-1].ID != id:
				eras = append(eras, bsds.Era{ID: id, End: at + format.BlockBytes})
			default:
				eras[len(eras)-1].End = at + format.BlockBytes
			}
		}
		return false, nil
	}
	for _, r := range ranges {
		if reached, err := scan(r); reached || err != nil && !errors.Is(err, fault.ErrCorrupt) {
			return eras, err
		}
	}
	return eras, nil
}

// SurveyFile returns the log that one archive holds a part of, whatever the file has been named.
func (sh *Shelf) SurveyFile(ctx context.Context, path string) (*Lineage, error) {
	p := place{Destination: loneFile{archive.Folder(sh.fs, filepath.Dir(path)), filepath.Base(path)}, name: path, outside: true}
	object, err := p.Open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer object.Close()
	footer := make([]byte, min(format.FooterBytes, object.Size()))
	if err := object.ReadAt(ctx, footer, object.Size()-int64(len(footer))); err != nil {
		return nil, err
	}
	log, r, ok := format.ParseFooter(footer)
	if !ok {
		if log, r, ok = format.ParseArchiveName(filepath.Base(path)); !ok {
			return nil, nil
		}
	}
	sh.destinations[path] = p.Destination
	eras, err := identities(ctx, p, log, r)
	return &Lineage{ID: log, Kept: r, Ancestors: eras}, err
}

// A loneFile is a destination in which every name is one file's.
type loneFile struct {
	archive.Destination
	file string
}

func (f loneFile) Open(ctx context.Context, _ string) (archive.Object, error) {
	return f.Destination.Open(ctx, f.file)
}
