package lines

import (
	"bufio"
	"errors"
	"io"
	"iter"

	"example.com/reclog/logmgr"
	"example.com/reclog/report"
)

// Print writes each record's data and a newline to out, up to the first error. The bytes are exact, unless
// escape asks for a form that is safe on a terminal.
func Print(out io.Writer, records iter.Seq2[logmgr.Record, error], escape bool) error {
	w := bufio.NewWriterSize(out, pipeBytes)
	for rec, err := range records {
		if err != nil {
			return errors.Join(err, w.Flush())
		}
		if escape {
			rec.Data = report.AppendPrintable(w.AvailableBuffer(), rec.Data)
		}
		_, _ = w.Write(rec.Data) // a failure sticks, so the next call reports it
		if err := w.WriteByte('\n'); err != nil {
			return err
		}
	}
	return w.Flush()
}
