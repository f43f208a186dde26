// Package mqsc is the syntax of MQSC, the command language of IBM MQ: scripts, words, generic names and filters.
// It knows no commands.
package mqsc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// The limits of a script, which itself may be of any length.
const (
	CommandBytesMax = 32 << 10 // once its lines are joined
	LineBytesMax    = 64 << 10 // with its ending
	DepthMax        = 8        // of parentheses
)

const blanks = " \t"

// A Statement is one command of a script, with its lines joined.
type Statement struct {
	Line int // where it starts, from 1
	Text string
	Err  *SyntaxError // if not nil, Text is only a part of the command, and must not be run
}

// Statements yields each command of a script as soon as its last line has arrived. A failed read, or a line over
// [LineBytesMax], is the last error, and drops the command that it cut short.
func Statements(script io.Reader) iter.Seq2[Statement, error] {
	return func(yield func(Statement, error) bool) {
		lines := bufio.NewReaderSize(script, LineBytesMax)
		var j joiner
		for number, last := 1, false; !last; number++ {
			line, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				err = fmt.Errorf("line %d is longer than 64 KiB; is this an MQSC script?", number)
			}
			last = errors.Is(err, io.EOF)
			if err != nil && !last {
				yield(Statement{}, err)
				return
			}
			rest := strings.TrimRight(string(line), blanks+"\r\n")
			if number == 1 {
				rest = strings.TrimPrefix(rest, "\ufeff")
			}
			for rest != "" && rest[0] != '*' {
				var whole bool
				rest, whole = j.add(number, rest)
				if !whole {
					break
				}
				if s := j.finish(); s.Text != "" && !yield(s, nil) {
					return
				}
			}
		}
		if s := j.finish(); s.Text != "" {
			s.Err = &SyntaxError{len(s.Text), "the script ends where the command should go on; remove its last + or -"}
			yield(s, nil)
		}
	}
}

// A joiner gathers the lines of one command.
type joiner struct {
	line       int
	text       []byte
	quoted     bool
	skipIndent bool
	tooLong    bool
}

// add takes line up to the end of the command, and reports whether it found that end.
func (j *joiner) add(number int, line string) (rest string, whole bool) {
	if len(j.text) == 0 {
		j.line, j.skipIndent = number, true
	}
	if j.skipIndent {
		line = strings.TrimLeft(line, blanks)
	}
	for i := range len(line) {
		if line[i] == '\'' {
			j.quoted = !j.quoted
		} else if line[i] == ';' && !j.quoted {
			j.keep(line[:i])
			return strings.TrimLeft(line[i+1:], blanks), true
		}
	}
	j.skipIndent = strings.HasSuffix(line, "+")
	whole = !j.skipIndent && !strings.HasSuffix(line, "-")
	if !whole {
		line = line[:len(line)-1]
	}
	j.keep(line)
	return "", whole
}

func (j *joiner) keep(part string) {
	if room := CommandBytesMax - len(j.text); len(part) > room {
		part, j.tooLong = part[:room], true
	}
	j.text = append(j.text, part...)
}

func (j *joiner) finish() Statement {
	s := Statement{Line: j.line, Text: strings.TrimRight(string(j.text), blanks)}
	if j.tooLong {
		s.Err = tooLong()
	}
	*j = joiner{text: j.text[:0]}
	return s
}

func tooLong() *SyntaxError { return &SyntaxError{0, "the command is longer than 32 KiB"} }
