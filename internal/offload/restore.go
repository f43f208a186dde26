package offload

import (
	"cmp"
	"context"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Start returns where the archive that holds at starts.
func (sh *Shelf) Start(ctx context.Context, s *bsds.State, at rba.RBA) (rba.RBA, error) {
	a, err := sh.find(ctx, s, at)
	return a.Range.Start, err
}

// CopyArchives copies the archives of a range, all but the last, into a folder, and describes them. It also returns
// the range of the last.
func (sh *Shelf) CopyArchives(ctx context.Context, s *bsds.State, r rba.Range, dir string, done func(rba.RBA)) (copied []bsds.Archive, next rba.Range, _ error) {
	to := place{Destination: archive.Folder(sh.fs, dir), name: dir}
	for at := r.Start; ; at = next.End {
		a, err := sh.find(ctx, s, at)
		if next = a.Range; err != nil || next.End >= r.End {
			return copied, next, err
		}
		era := s.Era(at)
		homes, err := sh.homes(ctx, s, era)
		if err = cmp.Or(err, sh.provide(to)); err == nil {
			err = CopyObject(ctx, homes[0], to, format.ArchiveName(era.ID, next))
		}
		var index *format.Index
		if err == nil {
			index, err = verify(ctx, to, era.ID, next)
		}
		if err != nil {
			return nil, next, err
		}
		copied = append(copied, bsds.Archive{Range: next, Bytes: a.Bytes, LRSN: index.LRSN})
		done(next.End)
	}
}
