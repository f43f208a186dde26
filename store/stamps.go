package store

// Stamps finds holders by their stamps. Those are given in order, so nearly every open transaction has a slot of its
// own, which costs a fraction of an entry in a map.
type stamps struct {
	recent [1024]stamped
	older  map[uint64]*holder // whose slots have been taken
}

type stamped struct {
	stamp uint64
	*holder
}

func (s *stamps) slot(stamp uint64) *stamped { return &s.recent[stamp%uint64(len(s.recent))] }

// find returns nil if no holder has the stamp.
func (s *stamps) find(stamp uint64) *holder {
	if slot := s.slot(stamp); slot.stamp == stamp && slot.holder != nil {
		return slot.holder
	} else if len(s.older) == 0 {
		return nil
	}
	return s.older[stamp]
}

func (s *stamps) add(h *holder) {
	slot := s.slot(h.stamp)
	if slot.holder != nil {
		if s.older == nil {
			s.older = map[uint64]*holder{}
		}
		s.older[slot.stamp] = slot.holder
	}
	*slot = stamped{h.stamp, h}
}

func (s *stamps) remove(h *holder) {
	if slot := s.slot(h.stamp); slot.holder == h {
		*slot = stamped{}
	} else {
		delete(s.older, h.stamp)
	}
}

// all yields each holder, which may then be removed.
func (s *stamps) all(yield func(*holder) bool) {
	for i := range s.recent {
		if h := s.recent[i].holder; h != nil && !yield(h) {
			return
		}
	}
	for _, h := range s.older {
		if !yield(h) {
			return
		}
	}
}
