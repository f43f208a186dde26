package lines

import (
	"context"
	"fmt"
	"io"

	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// batchesAheadMax bounds how far reading runs ahead of forcing and printing.
const batchesAheadMax = 64

// Append makes a record of each line of in, and prints each record's RBA on out once it is durable. It reads
// on while earlier lines are being forced. If a line is refused or ctx ends, Append still forces and prints
// all that it took, and the error names the first line that it did not take.
func Append(ctx context.Context, log *logmgr.Log, in io.Reader, out io.Writer) error {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	taken := make(chan []rba.RBA, batchesAheadMax)
	var takeErr error
	go func() {
		defer close(taken)
		takeErr = take(reading, log, in, taken)
	}()

	if err := acknowledge(context.WithoutCancel(ctx), log, taken, out); err != nil {
		stopReading()
		for range taken { //nolint:revive // draining lets take return
		}
		return err
	}
	return takeErr
}

// take appends lines one by one, rather than as an atomic batch, so that a filling log takes all that fit.
func take(ctx context.Context, log *logmgr.Log, in io.Reader, taken chan<- []rba.RBA) error {
	count := 0
	for batch, err := range Batches(ctx, in, logmgr.RecordBytesMax) {
		rbas := make([]rba.RBA, 0, len(batch))
		for _, line := range batch {
			var at rba.RBA
			if at, err = log.Append(ctx, line); err != nil {
				break
			}
			rbas = append(rbas, at)
		}
		if len(rbas) > 0 {
			taken <- rbas
			count += len(rbas)
		}
		if err != nil {
			return fmt.Errorf("line %d and those after it were not appended: %w", count+1, cli.Cause(ctx, err))
		}
	}
	return nil
}

// acknowledge forces each batch in turn. One force covers all that has been appended, so most return at once.
func acknowledge(ctx context.Context, log *logmgr.Log, taken <-chan []rba.RBA, out io.Writer) error {
	var text []byte
	for rbas := range taken {
		if err := log.Force(ctx, rbas[len(rbas)-1]); err != nil {
			return err
		}
		text = text[:0]
		for _, at := range rbas {
			text, _ = at.AppendText(text)
			text = append(text, '\n')
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
}
