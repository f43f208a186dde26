package logmgr

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
)

const (
	defaultHistoryBytes = 1 << 30
	noArchiveMirror     = "none"
)

func badMaxArchives(n int) error { return badOption("Archive.MaxArchives", n, "1 to 1000") }

func checkArchiving(o archive.Options) error {
	switch {
	case o.Off && (o.On || o.To != "" || o.Mirror != ""):
		return badOption("Archive.Off", true, "false, since On or a destination is given")
	case o.MaxArchives < 0 || o.MaxArchives > bsds.ArchivesMax:
		return badMaxArchives(o.MaxArchives)
	case o.Every > 0 && o.Every < time.Second:
		return badOption("Archive.Every", o.Every, "a second or more")
	}
	for _, name := range []string{o.To, o.Mirror} {
		if !format.IsURL(name) {
			continue
		}
		if _, err := offload.OpenURL(context.Background(), o.Open, name); err != nil {
			return err
		}
	}
	return nil
}

func configureArchiving(s *bsds.State, o archive.Options, stored func(string) (string, error)) error {
	a := &s.Archiving
	if s.Phase == bsds.Creating {
		*a = bsds.Archiving{MaxArchives: bsds.ArchivesMax, HistoryBytes: defaultHistoryBytes}
	}
	to := a.To
	for i, name := range []string{o.To, o.Mirror} {
		var err error
		if i == 1 && name == noArchiveMirror {
			to[i] = ""
		} else if name != "" {
			if to[i], err = stored(name); err != nil {
				return err
			}
		}
	}
	if to[1] != "" && to[1] == cmp.Or(to[0], bsds.ArchiveFolder) {
		return errors.New("logmgr: option Archive.Mirror names the first destination again; name another")
	}
	if s.Phase != bsds.Creating && (to != a.To || o.Off && !a.Off) {
		s.EndEra()
		s.Litter = true // an offload may have been cut short
	}
	a.To, a.Off = to, o.Off || a.Off && !o.On && o.To == "" && o.Mirror == ""
	a.MaxArchives = cmp.Or(o.MaxArchives, a.MaxArchives)
	a.KeepFor, a.Every = max(cmp.Or(o.KeepFor, a.KeepFor), 0), max(cmp.Or(o.Every, a.Every), 0)
	a.HistoryBytes = max(cmp.Or(o.HistoryBytes, a.HistoryBytes), 0)
	return nil
}

// Offload forces the log, ends the current data set, and returns once all of the log is durable in archives. If
// ctx ends or an attempt fails first, offload goes on in the background.
func (l *Log) Offload(ctx context.Context) error {
	if err := l.writer.Admit(ctx); err != nil {
		return err
	}
	if l.state().Archiving.Off {
		return errors.New("logmgr: archiving is off, so there is nowhere to offload to")
	}
	for ended := false; !ended; {
		_, err := l.writer.Truncate(ctx)
		if ended = err == nil; !ended && !errors.Is(err, ErrFull) {
			return err
		}
		if err := l.offloader.Flush(ctx); err != nil {
			return l.explain(err)
		}
	}
	return nil
}

// SetMaxArchives changes the limit of the catalogue, durably.
func (l *Log) SetMaxArchives(ctx context.Context, n int) error {
	if n < 1 || n > bsds.ArchivesMax {
		return badMaxArchives(n)
	}
	return l.update(ctx, 0, func(s *bsds.State) error {
		s.Archiving.MaxArchives = n
		return nil
	})
}
