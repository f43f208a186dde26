package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// A Feed reads a store's committed transactions from its log, in the order of their commits. It keeps its place in
// two named holds, so the log that it has yet to read stays, across restarts, until [Feed.Drop].
type Feed struct {
	s     *Store
	rm    logmgr.ResourceManager
	from  string // holds the first record of the oldest transaction that was open at its place
	place string // holds the end of the last commit that it is done with
}

// A Commit is one committed transaction.
type Commit struct {
	RBA  rba.RBA // of its commit record
	LRSN rba.LRSN

	feed   *Feed
	oldest rba.RBA
	*pending
}

// Feed returns the named feed. A new one starts with the next commit. A name is up to 80 bytes of printable text.
// After a restore, a feed has lost its place, and yields only an error until it is dropped.
func (s *Store) Feed(ctx context.Context, name string) (*Feed, error) {
	f := &Feed{s: s, rm: s.manager(ResourceName), from: "feed from " + name, place: "feed at " + name}
	if _, _, ok := f.holds(); ok {
		return f, s.pledge(ctx, f.place) // in case a crash came between the two
	} else if lost, err := s.lostHolds(ctx); err != nil {
		return nil, err
	} else if slices.Contains(lost, f.place) {
		return f, nil // which can only be dropped
	}
	// The first hold stops the mark, so that we can see whether the open transactions are all still above it.
	if err := s.log.Hold(ctx, f.from, 0); err != nil {
		return nil, err
	}
	place := s.log.Bounds().End
	from := place
	for _, u := range s.log.Units() {
		from = min(from, u.URID)
	}
	place = s.log.Bounds().End // any that ended as we looked is before this
	var err error
	if from < s.log.Map().Mark {
		err = fmt.Errorf("%w: the transaction that began at RBA %v is older than the log; start the feed when it has ended", ErrInUse, from)
	} else if err = s.log.Hold(ctx, f.from, from); err == nil {
		err = s.log.Hold(ctx, f.place, place)
	}
	if err == nil {
		err = s.pledge(ctx, f.place)
	}
	if err != nil {
		return nil, errors.Join(err, f.Drop(context.WithoutCancel(ctx)))
	}
	return f, nil
}

func (f *Feed) holds() (from, place rba.RBA, ok bool) {
	from, ok = f.s.log.FindHold(f.from)
	place, placed := f.s.log.FindHold(f.place)
	return from, place, ok && placed
}

// Done moves the feed's place past a commit, durably. It costs a few writes, so call it once in a while: after a
// crash the feed repeats what came after.
func (f *Feed) Done(ctx context.Context, c *Commit) error {
	if _, place, ok := f.holds(); !ok || c.RBA < place {
		return nil
	}
	if err := f.s.log.Hold(ctx, f.place, c.RBA+1); err != nil {
		return err
	}
	return f.s.log.Hold(ctx, f.from, c.oldest)
}

// Drop ends the feed, and lets go of the log.
func (f *Feed) Drop(ctx context.Context) error {
	if err := errors.Join(f.s.log.DropHold(ctx, f.place), f.s.log.DropHold(ctx, f.from)); err != nil {
		return err
	}
	return f.s.unpledge(ctx, f.place) // last, since it needs room in the log, which the holds may have filled
}

// Commits yields the transactions that have committed since the feed's place. An error ends it.
func (f *Feed) Commits(ctx context.Context) iter.Seq2[*Commit, error] {
	return f.commits(func(from rba.RBA) iter.Seq2[logmgr.Record, error] { return f.s.log.All(ctx, from) })
}

// Follow is Commits without an end: it waits for more until ctx ends or the store is closed, which it yields as an error.
func (f *Feed) Follow(ctx context.Context) iter.Seq2[*Commit, error] {
	return f.commits(func(from rba.RBA) iter.Seq2[logmgr.Record, error] { return f.s.log.FollowAll(ctx, from) })
}

// bufferedBytesMax bounds what a feed keeps of all the open transactions. Those that do not fit are read again.
const bufferedBytesMax = 8 << 20

// A pending is what a feed has read of one transaction.
type pending struct {
	urid    rba.RBA
	count   uint64          // of its changes that can be undone, which are numbered from 0
	live    []span          // those that have not been
	records []logmgr.Record // its changes; nil if they did not fit
	bytes   int
	first   uint64 // one more than the number of the first live change that a feed reports, or 0
	final   bool   // it has made such a change that cannot be undone, and that stands however it ends
}

func (f *Feed) commits(records func(from rba.RBA) iter.Seq2[logmgr.Record, error]) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		from, place, ok := f.holds()
		if !ok {
			yield(nil, fmt.Errorf("%w: the feed has been dropped, or the store was restored and its place is lost; "+
				"bring what it fed into line with the store, Drop it, and start it anew", ErrNoObject))
			return
		}
		open, buffered := map[rba.RBA]*pending{}, 0
		var order []rba.RBA // of first records, from the oldest open transaction's on
		for rec, err := range records(from) {
			if err != nil {
				yield(nil, err)
				return
			}
			if rec.URID == rec.RBA {
				open[rec.URID], order = &pending{urid: rec.URID, records: []logmgr.Record{}}, append(order, rec.URID)
			}
			p := open[rec.URID]
			if p == nil {
				continue
			}
			if rec.Type != logmgr.TypeCommit && rec.Type != logmgr.TypeBackedOut {
				buffered += p.add(&rec, f.rm, bufferedBytesMax-buffered)
				continue
			}
			delete(open, rec.URID)
			if buffered -= p.bytes; len(order) > 2*len(open)+64 {
				order = slices.DeleteFunc(order, func(urid rba.RBA) bool { return open[urid] == nil })
			}
			for len(order) > 0 && open[order[0]] == nil {
				order = order[1:]
			}
			c := &Commit{RBA: rec.RBA, LRSN: rec.LRSN, feed: f, oldest: rec.RBA + 1, pending: p}
			if len(order) > 0 {
				c.oldest = order[0]
			}
			if (p.final || rec.Type == logmgr.TypeCommit && p.first > 0) && rec.RBA >= place && !yield(c, nil) {
				return
			}
		}
	}
}

// add takes account of a record, and returns how many more bytes that keeps.
func (p *pending) add(rec *logmgr.Record, store logmgr.ResourceManager, room int) int {
	b, undo, ok := rec.Ops()
	if n := len(p.live); !ok || rec.Type == logmgr.TypeCompensation {
		if ok && n > 0 {
			if p.first == p.live[n-1].high {
				p.first = 0
			}
			if p.live[n-1].high--; p.live[n-1].empty() {
				p.live = p.live[:n-1]
			}
		}
		return 0
	}
	if len(undo) > 0 {
		if n := len(p.live); n > 0 && p.live[n-1].high == p.count {
			p.live[n-1].high++
		} else {
			p.live = append(p.live, span{}.with(p.count))
		}
		p.count++
	}
	if p.first == 0 && rec.RM == store && reportable(b) {
		if len(undo) > 0 {
			p.first = p.count
		} else {
			p.final = true
		}
	}
	had := p.bytes
	if size := len(rec.Data) + 64; p.records != nil && size <= room {
		kept := *rec
		kept.Data = bytes.Clone(rec.Data)
		p.records, p.bytes = append(p.records, kept), p.bytes+size
	} else {
		p.records, p.bytes = nil, 0
	}
	return p.bytes - had
}

func reportable(b []byte) bool {
	var o op
	return o.parse(b) == nil && o.code != opMove && o.code < opPool && (o.kind != tableKind || string(o.name) != pledgeTable)
}

// Changes yields the transaction's changes, in order, less any that it rolled back to a savepoint. The caller owns
// them. It can be used until the feed is Done with the commit. An error ends it.
func (c *Commit) Changes(ctx context.Context) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		live, number := c.live, uint64(0)
		for rec, err := range c.read(ctx) {
			b, undo, _ := rec.Ops()
			if err == nil && len(undo) > 0 {
				for number++; len(live) > 0 && live[0].high < number; {
					live = live[1:]
				}
				if len(live) == 0 || live[0].low >= number {
					continue
				}
			}
			if err == nil && (rec.RM != c.feed.rm || !reportable(b)) {
				continue
			}
			var change Change
			if err == nil {
				change, err = ParseChange(bytes.Clone(b))
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}

// read yields the transaction's change records.
func (c *Commit) read(ctx context.Context) iter.Seq2[logmgr.Record, error] {
	return func(yield func(logmgr.Record, error) bool) {
		for _, rec := range c.records {
			if !yield(rec, nil) {
				return
			}
		}
		if c.records != nil {
			return
		}
		for rec, err := range c.feed.s.log.All(ctx, c.urid) {
			if rec.RBA >= c.RBA || (err != nil || rec.URID == c.urid && rec.Type == logmgr.TypeChange) && !yield(rec, err) {
				return
			}
		}
	}
}
