package pager

import (
	"slices"
	"sync"
)

// A blob is a chain of pages, each starting with a Ref to the next.
const (
	blobHeaderBytes = HeaderBytes + 8
	// BlobPageBytes is how much of a blob each page holds.
	BlobPageBytes = PageBytes - blobHeaderBytes
)

// BlobPages returns how many pages a blob of this length takes.
func BlobPages(length int) int { return (length + BlobPageBytes - 1) / BlobPageBytes }

// WriteBlob stores data, which is not empty. It ends the life of every Page.
func (s *Set) WriteBlob(data []byte) (Ref, error) {
	chain, err := s.allocateChain(BlobPages(len(data)))
	if err != nil {
		return 0, err
	}
	return chain[0], s.fillChain(chain, data)
}

func (s *Set) allocateChain(pages int) (chain []Ref, err error) {
	chain = make([]Ref, pages)
	for i := 0; i < pages && err == nil; i++ {
		chain[i], err = s.allocate()
	}
	return chain, err
}

func (s *Set) fillChain(chain []Ref, data []byte) error {
	for i, r := range chain {
		var next Ref
		if i+1 < len(chain) {
			next = chain[i+1]
		}
		page := s.fresh(r)
		le.PutUint64(page[HeaderBytes:], uint64(next))
		n := copy(page[blobHeaderBytes:], data)
		clear(page[blobHeaderBytes+n:])
		if data = data[n:]; s.Trim() != nil {
			break
		}
	}
	return s.pager.Err()
}

// walkChain visits so many pages of a blob, by Glimpse, so a long blob evicts nothing.
func (s *Set) walkChain(r Ref, pages int, mu sync.Locker, visit func(Ref, []byte)) (next Ref, _ error) {
	buf := fetchBuffers.Get().(Page)
	defer fetchBuffers.Put(buf)
	for range pages {
		page, err := s.Glimpse(buf, r, mu)
		if err != nil {
			return 0, err
		}
		this := r
		r = Ref(le.Uint64(page[HeaderBytes:]))
		visit(this, page[blobHeaderBytes:])
	}
	return r, nil
}

// AppendBlob appends the first length bytes of a blob to dst.
func (s *Set) AppendBlob(dst []byte, r Ref, length int) ([]byte, error) {
	end := len(dst) + length
	dst = slices.Grow(dst, length)
	_, err := s.walkChain(r, BlobPages(length), nil, func(_ Ref, data []byte) { dst = append(dst, data[:min(len(data), end-len(dst))]...) })
	return dst, err
}

// EachBlobPage visits a blob's pages, short of the first that is unreadable. It uses mu as Glimpse does.
func (s *Set) EachBlobPage(r Ref, length int, mu sync.Locker, visit func(Ref)) {
	// The last need not be read, for it points to nothing.
	if last, err := s.walkChain(r, BlobPages(length)-1, mu, func(r Ref, _ []byte) { visit(r) }); err == nil {
		visit(last)
	}
}

// ReleaseBlob gives a blob's pages up. Those from an unreadable one on stay in use.
func (s *Set) ReleaseBlob(r Ref, length int) { s.EachBlobPage(r, length, nil, s.Release) }
