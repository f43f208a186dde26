// Package lines turns a stream of lines into durable records or messages, and those back into lines.
package lines

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/dustin/go-humanize"
)

// pipeBytes is what a pipe holds, and so the most that is worth reading or writing at once.
const pipeBytes = 64 << 10

// Batches yields the lines of r, without their LF or CRLF, as many at a time as have arrived: it never waits
// for input while it has a whole line. The last line needs no ending. A batch is valid until the next.
//
// A line longer than lineBytesMax, a failed read or the end of ctx is yielded as the last error, and a line
// that it cut short is dropped. One Read of r may still be waiting afterwards.
func Batches(ctx context.Context, r io.Reader, lineBytesMax int) iter.Seq2[[][]byte, error] {
	return func(yield func([][]byte, error) bool) {
		input := Cancellable(ctx, r)
		defer input.Close()
		scanner := wholeLines(input, lineBytesMax+len("\r\n"))
		tooLong := fmt.Errorf("longer than %s, the most that a line may hold", humanize.IBytes(uint64(lineBytesMax)))

		var batch [][]byte
		for scanner.Scan() {
			batch = batch[:0]
			for line := range bytes.Lines(scanner.Bytes()) {
				line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
				// The scanner's buffer is so small that such a line can only be the first in it.
				if len(line) > lineBytesMax {
					yield(nil, tooLong)
					return
				}
				batch = append(batch, line)
			}
			if !yield(batch, nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, tooLong)
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// wholeLines returns a scanner whose tokens are all the whole lines that it has read.
func wholeLines(r io.Reader, bufferBytesMax int) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, min(pipeBytes, bufferBytesMax)), bufferBytesMax)
	searched := 0 // without this, a long line would be searched from its start after every read
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := 0
		switch fresh := data[searched:]; {
		case atEOF && scanner.Err() == nil:
			n = len(data)
		case bytes.IndexByte(fresh, '\n') >= 0: // many times faster than LastIndexByte at finding none
			n = searched + bytes.LastIndexByte(fresh, '\n') + 1
		}
		searched = len(data) - n
		if n == 0 {
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	return scanner
}

// Cancellable returns a reader of r that fails once ctx ends. A Read of a terminal or a pipe cannot be
// interrupted, so another goroutine makes it.
func Cancellable(ctx context.Context, r io.Reader) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		// The wrapper hides a file's WriteTo, which would ignore our buffer and reword a failed read.
		_, err := io.CopyBuffer(in, struct{ io.Reader }{r}, make([]byte, pipeBytes))
		in.CloseWithError(err)
	}()
	return out
}
