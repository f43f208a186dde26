package offload

import (
	"cmp"
	"context"
	"errors"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Scrub expands and checks every archive in each of its homes, and reports all damage until report returns false.
// If mend is set, it replaces a damaged archive with one that is sound elsewhere. It returns how many it replaced.
func (sh *Shelf) Scrub(ctx context.Context, s *bsds.State, mend bool, report func(*fault.DamageError) bool) (mended int, _ error) {
	buf := make([]byte, format.FrameBytes)
	for at := s.Kept.Start; at < s.Kept.End; {
		a, err := sh.find(ctx, s, at)
		if missing, ok := errors.AsType[*fault.DamageError](err); ok {
			if at = missing.Range.End; !report(missing) {
				break
			}
			continue
		}
		era := s.Era(at)
		homes, homesErr := sh.homes(ctx, s, era)
		if err = cmp.Or(err, homesErr); err != nil {
			return mended, err
		}
		for _, p := range homes {
			found, err := check(ctx, s, p, era.ID, a.Range)
			if err != nil {
				return mended, err
			}
			for _, d := range found {
				d.Lost = !sh.readable(ctx, s, buf, d.Range)
				if !report(d) {
					return mended, nil
				}
			}
			if mend && len(found) > 0 && !p.isAnothers(era) {
				if ok, err := sh.replace(ctx, s, p, a.Range); err != nil {
					return mended, err
				} else if ok {
					mended++
				}
			}
		}
		at = a.Range.End
	}
	return mended, nil
}

// check returns the damage in one archive in one place.
func check(ctx context.Context, s *bsds.State, p place, log format.LogID, r rba.Range) (found []*fault.DamageError, _ error) {
	rd, err := openReader(ctx, p, log, r)
	if err == nil {
		defer rd.close()
	}
	for at := r.Start; at < r.End; {
		if rd != nil {
			var blocks []byte
			if blocks, err = rd.from(ctx, at); err == nil {
				if n := s.Sound(blocks, at); n > 0 {
					at += rba.RBA(n)
					continue
				}
				err = rd.unsound(s, blocks, at)
			}
		}
		d, ok := errors.AsType[*fault.DamageError](err)
		if !ok {
			return nil, err
		}
		found, at = append(found, d), d.Range.End
	}
	return found, nil
}

func (sh *Shelf) readable(ctx context.Context, s *bsds.State, buf []byte, r rba.Range) bool {
	for !r.Empty() {
		n, err := sh.Read(ctx, s, buf, r.Start)
		if err != nil {
			return false
		}
		r.Start += rba.RBA(n)
	}
	return true
}

// replace copies an archive to a place from another in which it is as it was stored, if there is one.
func (sh *Shelf) replace(ctx context.Context, s *bsds.State, to place, r rba.Range) (bool, error) {
	log := s.Era(r.Start).ID
	if intact, err := verify(ctx, to, log, r); intact != nil || !errors.Is(err, fault.ErrCorrupt) {
		return false, err // if it is as it was stored, it was stored from a damaged ring
	}
	sources, err := sh.sources(ctx, s, s.Era(r.Start))
	for _, from := range sources {
		if _, failure := verify(ctx, from, log, r); failure != nil {
			if !errors.Is(failure, fault.ErrCorrupt) { // it may be readable next time
				err = failure
			}
			continue
		}
		name := format.ArchiveName(log, r)
		if err := cmp.Or(sh.provide(to), to.Delete(ctx, name)); err != nil {
			return false, err
		}
		if err := CopyObject(ctx, from, to, name); err != nil {
			return false, err
		}
		sh.closeIdle()
		_, err = verify(ctx, to, log, r)
		return err == nil, err
	}
	return false, err
}
