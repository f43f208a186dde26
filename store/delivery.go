package store

import (
	"bytes"
	"math"
	"slices"
	"time"

	"example.com/reclog/store/internal/btree"
)

// A delivery is what a queue keeps in memory in order to find the next message quickly, and to wake those who wait
// for one. It errs only towards looking where there is nothing.
type delivery struct {
	lanes    lanes
	tracks   []*track
	nextSeq  uint64
	nextDue  int64 // no timed message that is free falls due before this
	duePlace place // or at that instant, before this place
	arriving int64 // enqueues that have passed the check of depth, and are yet to be applied
	indexed  bool  // it is known to have correlation ids, so a message that is dequeued leaves the index at once
	waitingRoom
}

// A track is the lanes of one correlation id, kept once a dequeue has had to pass over many of its messages.
type track struct {
	id    string
	lanes lanes
}

const (
	tracksMax    = 16
	untrackedMax = 32 // messages passed over
)

// trackOf returns the track of an id, if it has one or start is set. A new one may displace the oldest.
func (d *delivery) trackOf(id string, start bool) *track {
	if i := slices.IndexFunc(d.tracks, func(t *track) bool { return t.id == id }); i >= 0 {
		return d.tracks[i]
	} else if !start {
		return nil
	}
	t := &track{id, everywhere(d.nextSeq)}
	d.tracks = append(d.tracks[max(len(d.tracks)+1-tracksMax, 0):], t)
	return t
}

func (d *delivery) lookEverywhere(seq uint64) {
	d.lanes, d.tracks, d.nextSeq, d.nextDue, d.duePlace = everywhere(seq), nil, seq, 0, place{}
}

// offer notes that the messages of a span may be free.
func (d *delivery) offer(lane int, s span) {
	d.lanes[lane].add(s)
	for _, t := range d.tracks {
		t.lanes[lane].add(s)
	}
}

// hold notes that a transaction has enqueued a message.
func (u *use) hold(key []byte) {
	if p := placeOf(key); key[0] != timedKeys {
		u.enqueued[p.lane], u.own[p.lane] = u.enqueued[p.lane].with(p.seq), u.own[p.lane].with(p.seq)
	} else if due := max(dueOf(key), 1); u.due == 0 || due < u.due {
		u.due = due
	}
}

// expect notes that a timed message is free, and has the waiters set their clocks if it is the first to fall due.
func (d *delivery) expect(due int64) {
	if due <= d.nextDue {
		d.duePlace = place{}
	}
	if due < d.nextDue {
		d.nextDue = due
		d.wake()
		d.wakeAllChoosy()
	}
}

// release offers the messages that a transaction enqueued. Those that it dequeued and rolled back came back one by one.
func (d *delivery) release(u *use, committed bool) {
	if !committed {
		return
	}
	if u.due != 0 {
		d.expect(u.due)
	}
	for _, id := range u.ids {
		d.wakeChoosy(id)
	}
	if u.moreIDs {
		d.wakeAllChoosy()
	}
	news := false
	for i, s := range &u.enqueued {
		if !s.empty() {
			d.offer(i, s)
			news = true
		}
	}
	if news {
		d.wake()
	}
}

// giveBack offers a message again that was passed over, or is in a new place.
func (obj *object) giveBack(key []byte, t tag) {
	p := placeOf(key)
	if h := obj.space.holders.find(t.stamp()); h != nil { // it is still its enqueuer's
		h.use(obj).hold(key)
		return
	}
	if key[0] == timedKeys {
		obj.expect(dueOf(key))
		return
	}
	obj.offer(p.lane, span{}.with(p.seq))
	obj.wake()
}

// free reports whether a transaction may take a message.
func (h *holder) free(obj *object, it btree.Item) bool {
	t := tag(it.Tag())
	if t.marked() || h.blocker(obj, t) != nil {
		return false
	}
	claimant := obj.locks.Writer(it.Key())
	return claimant == nil || claimant == &h.Owner
}

// first returns the key of the first message in a span that a transaction may take, and uses the span up as far as
// that. With mine set it looks only at the transaction's own.
func (h *holder) first(obj *object, lane int, s *span, mine bool) (key queueKey, found bool, err error) {
	from, low := place{lane, s.low}.ready(), s.high
	err = obj.tree.Ascend(from.bytes(), func(it btree.Item) bool {
		p := placeOf(it.Key())
		if it.Key()[0] != readyKeys || p.lane != lane || p.seq >= s.high {
			return false
		}
		if found = h.free(obj, it) && mine == (h.stamp != 0 && tag(it.Tag()).stamp() == h.stamp); found {
			key, low = p.ready(), p.seq
		}
		return !found
	})
	if err == nil {
		s.low = low
	}
	return key, found, err
}

// head returns the key of the next message for a transaction.
func (h *holder) head(u *use) (key queueKey, found bool, err error) {
	for i := range u.lanes {
		l := &u.lanes[i]
		for len(*l) > 0 && !found {
			if key, found, err = h.first(u.object, i, &(*l)[0], false); err != nil {
				return key, false, err
			} else if !found {
				*l = slices.Delete(*l, 0, 1)
			}
		}
		if own := &u.own[i]; !own.empty() {
			mine, ok, err := h.first(u.object, i, own, true)
			if err != nil || ok && (!found || own.low < (*l)[0].low) {
				return mine, ok, err
			}
		}
		if found {
			break
		}
	}
	return key, found, nil
}

// browseFrom returns the key before which a transaction has nothing to browse.
func (h *holder) browseFrom(u *use) ([]byte, error) {
	key, found, err := h.head(u)
	if !found {
		return []byte{timedKeys}, err
	}
	return key.bytes(), err
}

// correlated returns the key of the next message with this correlation id for a transaction.
func (h *holder) correlated(u *use, id string) (key queueKey, found bool, err error) {
	obj, hash := u.object, hashOf([]byte(id))
	obj.indexed = true
	for p, passed := (place{}), 0; ; passed++ {
		from := p.under(correlatedKeys, hash)
		found = false
		err = obj.tree.Ascend(from.bytes(), func(it btree.Item) bool {
			p, found = placeOf(it.Key()), bytes.HasPrefix(it.Key(), from.b[:9])
			return false
		})
		if !found {
			return key, false, err
		}
		key = p.ready()
		it, ok, err := obj.tree.Get(key.bytes())
		if ok && h.free(obj, it) {
			var f fields
			if f.rest, err = obj.start(it); err == nil && string(f.bytes()) == id {
				return key, true, nil
			}
		}
		if err != nil {
			return key, false, err
		}
		p.seq++
		if t := obj.trackOf(id, passed >= untrackedMax); t != nil {
			p.seq = t.lanes[p.lane].pass(p.seq, u.own[p.lane])
		}
	}
}

// due returns the key of a timed message that has fallen due and is free, or else learns when the next may.
func (h *holder) due(obj *object) (key queueKey, found bool, err error) {
	if obj.nextDue == math.MaxInt64 {
		return key, false, nil
	}
	now, next, at := instant(time.Now()), int64(math.MaxInt64), place{}
	if now < obj.nextDue {
		return key, false, nil
	}
	from := obj.duePlace.under(timedKeys, uint64(obj.nextDue))
	err = obj.tree.Ascend(from.bytes(), func(it btree.Item) bool {
		if it.Key()[0] != timedKeys {
			return false
		}
		if dueOf(it.Key()) <= now && (!h.free(obj, it) || obj.space.holders.find(tag(it.Tag()).stamp()) != nil) {
			return true
		}
		key, next, at = keyOf(it.Key()), dueOf(it.Key()), placeOf(it.Key())
		return false
	})
	if err == nil {
		obj.nextDue, obj.duePlace = next, at
	}
	return key, err == nil && next <= now, err
}
