package lines

import (
	"context"
	"errors"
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
// all that it took, and the error names the first line that it did not take. It names that line if out fails too.
func Append(ctx context.Context, log *logmgr.Log, in io.Reader, out io.Writer) error {
	reading, stopReading := context.WithCancelCause(ctx)
	defer stopReading(nil)
	taken := make(chan []rba.RBA, batchesAheadMax)
	var takeErr error
	go func() {
		defer close(taken)
		takeErr = take(reading, log, in, taken)
	}()

	if err := acknowledge(context.WithoutCancel(ctx), log, taken, out); err != nil {
		// Only the text is passed on: a closed pipe ends a command quietly, which would hide that lines were left out.
		stopReading(errors.New(err.Error()))
		for range taken { //nolint:revive // draining lets take return
		}
		if _, printing := errors.AsType[printError](err); !printing || takeErr == nil {
			return err
		}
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

// A printError leaves the log sound, so it keeps every line that was taken.
type printError struct{ error }

func (e printError) Unwrap() error { return e.error }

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
			return printError{err}
		}
	}
	return nil
}
