package vfs

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A backlog is where a file's small writes wait in the page cache.
type backlog struct {
	mu     sync.Mutex
	pieces map[int64]int64 // about how many bytes of each, by its number
}

const (
	// A large write is sent on to the disk at once, which then works while the next is being made.
	writeBehindBytesMin = 256 << 10
	pieceBytes          = 2 << 20
)

var syncFileRange = unix.SyncFileRange // a test makes it fail

func (f *osFile) wrote(offset, n int64) {
	if n >= writeBehindBytesMin {
		_ = f.send(offset, offset+n) // Sync will report a failure
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pieces == nil {
		f.pieces = map[int64]int64{}
	}
	f.pieces[offset/pieceBytes] += n
}

// send starts writing, and does not use up the report of a failure.
func (f *osFile) send(from, to int64) error {
	return syncFileRange(int(f.Fd()), from, to-from, unix.SYNC_FILE_RANGE_WRITE)
}

// Sync first writes the backlog, a piece's worth at a time. The kernel would queue it all at once, and a commit on the
// same disk would wait behind all of it.
func (f *osFile) Sync() error {
	f.mu.Lock()
	pieces := f.pieces
	f.pieces = nil
	f.mu.Unlock()
	var from, bytes int64
	for _, piece := range slices.Sorted(maps.Keys(pieces)) {
		to := (piece + 1) * pieceBytes
		if bytes += pieces[piece]; bytes < pieceBytes {
			continue
		} else if f.send(from, to) != nil { // as where the call is not supported
			break
		} else if err := syncFileRange(int(f.Fd()), from, to-from, unix.SYNC_FILE_RANGE_WAIT_AFTER); err != nil {
			return f.pathError("sync", err) // it is reported only once
		}
		from, bytes = to, 0
	}
	return f.File.Sync()
}
