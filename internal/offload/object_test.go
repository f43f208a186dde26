package offload

import (
	"bytes"
	"context"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive/archivetest"
)

// A farObject takes a second over each read, and fails those from an offset on.
type farObject struct {
	*bytes.Reader
	io.Closer
	bad int64
}

func (o farObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return ctx.Err()
	}
	if offset >= o.bad {
		return syscall.EIO
	}
	_, err := o.Reader.ReadAt(p, offset)
	return err
}

func TestAStreamFetchesSeveralSpansAtOnce(t *testing.T) {
	for _, size := range []int{3*spanBytes + 1, 2 * spansAhead * spanBytes} {
		content := archivetest.Content(size)
		for _, from := range []int{0, 100, spanBytes, size} {
			synctest.Test(t, func(t *testing.T) {
				began, s := time.Now(), newStream(t.Context(), farObject{Reader: bytes.NewReader(content), bad: int64(size)}, int64(from))
				defer s.close()
				got, err := io.ReadAll(s)
				require.NoError(t, err)
				require.True(t, bytes.Equal(content[from:], got))
				require.LessOrEqual(t, time.Since(began), 2*time.Second)
			})
		}
	}
}

func TestAStreamGivesAllThatComesBeforeAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStream(t.Context(), farObject{Reader: bytes.NewReader(make([]byte, 4*spanBytes)), bad: spanBytes}, 0)
		defer s.close()
		got, err := io.ReadAll(s)
		require.ErrorIs(t, err, syscall.EIO)
		require.Len(t, got, spanBytes)
	})
}

func TestAStreamEndsWithItsCallersContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		began, s := time.Now(), newStream(ctx, farObject{Reader: bytes.NewReader(make([]byte, 4*spanBytes))}, 0)
		_, err := io.ReadAll(s)
		s.close()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, time.Millisecond, time.Since(began))
	})
}
