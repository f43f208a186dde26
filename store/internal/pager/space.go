package pager

import "math/bits"

// A bitmap is a set of page numbers.
type bitmap struct {
	words []uint64
	count int
}

func (b *bitmap) add(n uint32) {
	for int(n/64) >= len(b.words) {
		b.words = append(b.words, 0)
	}
	b.words[n/64] |= 1 << (n % 64)
	b.count++
}

func (b *bitmap) has(n uint32) bool {
	return int(n/64) < len(b.words) && b.words[n/64]&(1<<(n%64)) != 0
}

// merge adds the pages of o, which has none of b's.
func (b *bitmap) merge(o bitmap) {
	for i, w := range o.words {
		if i == len(b.words) {
			b.words = append(b.words, 0)
		}
		b.words[i] |= w
	}
	b.count += o.count
}

// A space is a page set's unused places.
type space struct {
	free    bitmap
	left    bitmap // by pages of earlier generations, since the last snapshot
	leaving bitmap // before it; free once it is saved
	lowest  int    // no word of free before this has a page

	unpinned *bitmap // while an image is pinned, the places that it does not use
	kept     bitmap  // would be free, but for that image
}

// Free returns how many pages can be allocated now.
func (s *space) Free() int { return s.free.count }

// Pending returns how many more can be once the next image is saved.
func (s *space) Pending() int { return s.left.count + s.leaving.count }

// take returns the lowest free page, so that what is written together lies together.
func (s *space) take() uint32 {
	for s.free.words[s.lowest] == 0 {
		s.lowest++
	}
	word := &s.free.words[s.lowest]
	bit := bits.TrailingZeros64(*word)
	*word &^= 1 << bit
	s.free.count--
	return uint32(s.lowest*64 + bit)
}

func (s *space) give(n uint32) {
	s.free.add(n)
	s.lowest = min(s.lowest, int(n/64))
}

// unused returns which of so many pages an image taken now would not include.
func (s *space) unused(pages int) bitmap {
	all := bitmap{words: make([]uint64, bitmapWords(pages))}
	for _, b := range []bitmap{s.free, s.left, s.leaving, s.kept} {
		all.merge(b)
	}
	return all
}

func (s *space) snapshot() {
	s.leaving.merge(s.left)
	s.left = bitmap{}
}

func (s *space) saved() {
	for i := 0; s.unpinned != nil && i < min(len(s.leaving.words), len(s.unpinned.words)); i++ {
		for pinned := s.leaving.words[i] &^ s.unpinned.words[i]; pinned != 0; pinned &= pinned - 1 {
			s.kept.add(uint32(i*64 + bits.TrailingZeros64(pinned)))
			s.leaving.count--
		}
		s.leaving.words[i] &= s.unpinned.words[i]
	}
	s.free.merge(s.leaving)
	s.leaving, s.lowest = bitmap{}, 0
}

func (s *space) unpin() {
	s.free.merge(s.kept)
	s.unpinned, s.kept, s.lowest = nil, bitmap{}, 0
}
