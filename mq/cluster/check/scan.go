package check

import (
	"regexp"
	"strings"
)

// A scanner cuts a paste into words and values. It sets no store by lines or columns, which pastes lose.
type scanner struct {
	text  string
	start int // of the last word
	at    int
	line  int
}

// valueBytesMax is over the longest value in MQ, and bounds the search for a parenthesis that never comes.
const valueBytesMax = 2048

var lineBreak = regexp.MustCompile(`[ \t]*\n[\s>]*`) // with the next line's mail quoting

func newScanner(text string) scanner {
	for _, pair := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return scanner{text: text, line: 1}
}

func inWord(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// ellipsis is the word for a line that stands for others left out.
const ellipsis = "..."

// word returns the next run of letters and digits in upper case, or "" at the end.
func (s *scanner) word() string {
	for s.at < len(s.text) && !inWord(s.text[s.at]) {
		s.at++
		if s.text[s.at-1] == '\n' {
			s.line++
			if line := strings.TrimLeft(s.rest(), "> \t[("); strings.HasPrefix(line, ellipsis) || strings.HasPrefix(line, "…") {
				return ellipsis
			}
		}
	}
	for s.start = s.at; s.at < len(s.text) && inWord(s.text[s.at]); {
		s.at++
	}
	return strings.ToUpper(s.text[s.start:s.at])
}

func (s *scanner) rest() string { return s.text[s.at:] }

// around returns the parts of the line just before and after the last word.
func (s *scanner) around() (before, after string) {
	const reachBytes = 120
	before = s.text[max(0, s.start-reachBytes):s.start]
	after, _, _ = strings.Cut(s.text[s.at:min(len(s.text), s.at+reachBytes)], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], after
}

// opens reports whether a value follows the last word. In a command, blanks may come between.
func (s *scanner) opens(inCommand bool) bool {
	if rest := strings.TrimLeft(s.rest(), " \t"); inCommand && strings.HasPrefix(rest, "(") {
		s.at = len(s.text) - len(rest)
	}
	return strings.HasPrefix(s.rest(), "(")
}

// value takes what is in the parentheses that follow, with joint for each line break. If they are never closed, as in
// a description that holds a stray one, it takes nothing.
func (s *scanner) value(joint string) (value string, closed bool) {
	rest, depth := s.rest(), 0
	for i := range min(len(rest), valueBytesMax) {
		switch rest[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth > 0 {
			continue
		}
		value, s.at = rest[1:i], s.at+i+1
		if breaks := strings.Count(value, "\n"); breaks > 0 {
			value, s.line = lineBreak.ReplaceAllLiteralString(value, joint), s.line+breaks
		}
		return value, true
	}
	return "", false
}
