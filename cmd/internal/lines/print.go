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
		if err := writeLine(w, rec.Data, escape); err != nil {
			return err
		}
	}
	return w.Flush()
}

func writeLine(w *bufio.Writer, data []byte, escape bool) error {
	if escape {
		data = report.AppendPrintable(w.AvailableBuffer(), data)
	}
	_, _ = w.Write(data) // a failure sticks, so the next call reports it
	return w.WriteByte('\n')
}
