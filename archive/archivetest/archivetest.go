// Package archivetest checks that an [archive.Destination] keeps its contract.
package archivetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"example.com/reclog/archive"
)

// large is more than a destination is likely to send in one piece.
const large = 8<<20 + 4097

// Run runs the tests that every destination must pass. Each calls empty for a destination of its own.
func Run(t *testing.T, empty func(*testing.T) archive.Destination) {
	run := func(name string, test func(subject)) {
		t.Run(name, func(t *testing.T) { test(subject{t, empty(t)}) })
	}
	run("objects of any size read back", subject.readsBack)
	run("any range can be read, concurrently", subject.readsRanges)
	run("deleting frees the name, and may be repeated", subject.deletes)
	run("listing selects by prefix and sorts", subject.lists)
	run("an ended context stops every call", subject.heedsContext)
	for _, size := range []int{100, large} {
		for name, test := range map[string]func(subject, []byte){
			"an object is never replaced":            subject.neverReplaces,
			"of two puts at once, one wins":          subject.losesRace,
			"content that fails leaves nothing":      subject.dropsFailedContent,
			"a put that is cancelled leaves nothing": subject.dropsCancelledPut,
		} {
			run(fmt.Sprintf("%s, %d bytes", name, size), func(s subject) { test(s, Content(size)) })
		}
	}
}

// Content returns bytes that do not compress, and that depend only on their number.
func Content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return data
}

func (s subject) readsBack() {
	for _, size := range []int{0, 1, 4096, 256 << 10, 256<<10 + 1, 8 << 20, large} {
		name := fmt.Sprint("size-", size)
		s.put(name, Content(size))
		s.holds(name, Content(size))
	}
}

func (s subject) readsRanges() {
	data := Content(20_000)
	s.put("a", data)
	o := s.open("a")
	var readers sync.WaitGroup
	for _, r := range [][2]int{{0, 0}, {0, 1}, {1, 4097}, {4096, 8192}, {19_999, 20_000}, {20_000, 20_000}} {
		readers.Go(func() {
			got := make([]byte, r[1]-r[0])
			if err := o.ReadAt(s.Context(), got, int64(r[0])); err != nil || !bytes.Equal(got, data[r[0]:r[1]]) {
				s.Errorf("bytes %v are not what was put; error: %v", r, err)
			}
		})
	}
	readers.Wait()
	for _, offset := range []int64{19_999, 20_000, 30_000} {
		if o.ReadAt(s.Context(), make([]byte, 2), offset) == nil {
			s.Errorf("a read at %d passed the end and succeeded", offset)
		}
	}
}

func (s subject) deletes() {
	s.put("a", Content(10))
	s.put("ab", Content(11))
	for range 2 {
		s.want(nil, s.dest.Delete(s.Context(), "a"))
		s.lacks("a")
	}
	s.put("a", Content(12))
	s.holds("a", Content(12))
	s.holds("ab", Content(11))
}

func (s subject) lists() {
	s.listing("")
	all := []archive.Info{{Name: "a-1", Size: 3}, {Name: "a-10", Size: 0}, {Name: "a-2", Size: 5000}, {Name: "b.a-1", Size: 1}}
	for _, info := range slices.Backward(all) {
		s.put(info.Name, Content(int(info.Size)))
	}
	s.listing("", all...)
	s.listing("a-", all[:3]...)
	s.listing("a-1", all[:2]...)
	s.listing("c")
}

func (s subject) heedsContext() {
	s.put("a", Content(10))
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	s.want(context.Canceled, s.dest.Put(ctx, "b", bytes.NewReader(Content(10))))
	s.want(context.Canceled, s.dest.Delete(ctx, "a"))
	s.want(context.Canceled, s.open("a").ReadAt(ctx, make([]byte, 1), 0))
	_, err := s.dest.Open(ctx, "a")
	s.want(context.Canceled, err)
	_, err = s.dest.List(ctx, "")
	s.want(context.Canceled, err)
	s.listing("", archive.Info{Name: "a", Size: 10})
}

func (s subject) neverReplaces(data []byte) {
	s.put("a", Content(10))
	s.want(fs.ErrExist, s.dest.Put(s.Context(), "a", bytes.NewReader(data)))
	s.holds("a", Content(10))
}

func (s subject) losesRace(data []byte) {
	s.want(fs.ErrExist, s.dest.Put(s.Context(), "a", beforeEnd(data, func() {
		s.lacks("a")
		s.listing("")
		s.put("a", Content(10))
	})))
	s.holds("a", Content(10))
}

func (s subject) dropsFailedContent(data []byte) {
	// This is the error that io.ReadFull also gives for content that merely ends.
	failure := io.ErrUnexpectedEOF
	s.want(failure, s.dest.Put(s.Context(), "a", io.MultiReader(bytes.NewReader(data), iotest.ErrReader(failure))))
	s.listing("")
	s.put("a", Content(10))
}

func (s subject) dropsCancelledPut(data []byte) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	s.want(context.Canceled, s.dest.Put(ctx, "a", beforeEnd(data, cancel)))
	s.listing("")
}

// beforeEnd reads data, and calls do before it reports the end.
func beforeEnd(data []byte, do func()) io.Reader {
	return io.MultiReader(bytes.NewReader(data), end(do))
}

type end func()

func (do end) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

// A subject is a destination under test.
type subject struct {
	*testing.T
	dest archive.Destination
}

func (s subject) want(want, got error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got error %v, want %v", got, want)
	}
}

// put hides the content's length, as offload does.
func (s subject) put(name string, data []byte) {
	s.Helper()
	s.want(nil, s.dest.Put(s.Context(), name, iotest.HalfReader(bytes.NewReader(data))))
}

func (s subject) open(name string) archive.Object {
	s.Helper()
	o, err := s.dest.Open(s.Context(), name)
	s.want(nil, err)
	s.Cleanup(func() { s.want(nil, o.Close()) })
	return o
}

func (s subject) holds(name string, want []byte) {
	s.Helper()
	o := s.open(name)
	got := make([]byte, o.Size())
	s.want(nil, o.ReadAt(s.Context(), got, 0))
	if !bytes.Equal(got, want) {
		s.Fatalf("the %d bytes of %s are not the %d that were put", len(got), name, len(want))
	}
}

func (s subject) lacks(name string) {
	s.Helper()
	_, err := s.dest.Open(s.Context(), name)
	s.want(fs.ErrNotExist, err)
}

func (s subject) listing(prefix string, want ...archive.Info) {
	s.Helper()
	got, err := s.dest.List(s.Context(), prefix)
	s.want(nil, err)
	if !slices.Equal(got, want) {
		s.Fatalf("prefix %q lists %v, want %v", prefix, got, want)
	}
}
