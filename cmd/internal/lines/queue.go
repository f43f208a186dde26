package lines

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/store"
)

// Put makes a message of each line of in. The lines that have arrived go in together, so none waits for the next.
// If it stops early, the error names the first line that is not known to be on the queue.
func Put(ctx context.Context, q admin.Queue, in io.Reader) error {
	count := 0
	for batch, err := range Batches(ctx, in, store.ValueBytesMax) {
		for err == nil && len(batch) > 0 {
			var n int
			n, err = q.Put(ctx, batch)
			batch, count = batch[n:], count+n
		}
		if errors.Is(err, store.ErrUnknownOutcome) {
			return fmt.Errorf("line %d and some after it may or may not have been put: %w", count+1, err)
		} else if err != nil {
			return fmt.Errorf("line %d and those after it were not put: %w", count+1, cli.Cause(ctx, err))
		}
	}
	return nil
}

// Get takes every message and writes it to out as [Print] would. It confirms a batch only once that is written
// and, if out is a file, synced: a failure may repeat messages, but loses none.
func Get(ctx context.Context, q admin.Queue, out *os.File, escape bool) error {
	info, err := out.Stat()
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(out, pipeBytes)
	for ctx.Err() == nil {
		bodies, err := q.Take(ctx)
		if err != nil || len(bodies) == 0 {
			return cli.Cause(ctx, err)
		}
		for _, body := range bodies {
			_ = writeLine(w, body, escape) // a failure sticks, so Flush reports it
		}
		err = w.Flush()
		if err == nil && info.Mode().IsRegular() {
			err = out.Sync()
		}
		if err != nil {
			return fmt.Errorf("%w; the messages that were being written stay on the queue", err)
		}
		if err := q.Confirm(); err != nil {
			return fmt.Errorf("the last %d messages printed may still be on the queue: %w", len(bodies), err)
		}
	}
	return context.Cause(ctx)
}
