package mqsc

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A SyntaxError points at a place in a command.
type SyntaxError struct {
	Offset int // in bytes
	Reason string
}

func (e *SyntaxError) Error() string { return e.Reason }

// A Word is a keyword, with the values in the parentheses after it.
type Word struct {
	Offset int
	Key    string   // in upper case, with a synonym spelt out
	Values []string // nil without parentheses; in upper case, unless quoted
}

var synonyms = map[string]string{
	"DIS": "DISPLAY", "DEF": "DEFINE", "ALT": "ALTER", "STA": "START", "ARC": "ARCHIVE", "REC": "RECOVER", "RES": "RESOLVE",
	"Q": "QUEUE", "QL": "QLOCAL", "QR": "QREMOTE", "CHL": "CHANNEL", "CHS": "CHSTATUS", "BP": "BUFFPOOL", "IND": "INDOUBT",
	"QC": "QCLUSTER", "NL": "NAMELIST",
}

// Keyword returns the usual spelling of a keyword.
func Keyword(text string) string {
	text = strings.ToUpper(text)
	if full, ok := synonyms[text]; ok {
		return full
	}
	return text
}

const separators = blanks + ","

// Parse splits one command into its words.
func Parse(command string) ([]Word, *SyntaxError) {
	if len(command) > CommandBytesMax {
		return nil, tooLong()
	}
	for i, r := range command {
		if r == utf8.RuneError && !strings.HasPrefix(command[i:], "\ufffd") || unicode.IsControl(r) && r != '\t' {
			return nil, &SyntaxError{i, "this is not printable text; save the script as UTF-8"}
		}
	}
	p := parser{text: command}
	var words []Word
	for p.skip(separators); p.at < len(p.text); p.skip(separators) {
		w := Word{Offset: p.at}
		for p.at < len(p.text) && !p.sees(separators+"()';") {
			p.at++
		}
		w.Key = Keyword(p.text[w.Offset:p.at])
		if w.Key == "" {
			return nil, &SyntaxError{p.at, "want a keyword here"}
		}
		p.skip(separators)
		if p.sees("(") {
			var err *SyntaxError
			if w.Values, err = p.values(); err != nil {
				return nil, err
			}
		}
		words = append(words, w)
	}
	return words, nil
}

type parser struct {
	text string
	at   int
}

func (p *parser) sees(set string) bool {
	return p.at < len(p.text) && strings.IndexByte(set, p.text[p.at]) >= 0
}

func (p *parser) skip(set string) {
	for p.sees(set) {
		p.at++
	}
}

// values reads from an opening parenthesis through its partner.
func (p *parser) values() ([]string, *SyntaxError) {
	open, values := p.at, []string{}
	p.at++
	for p.skip(separators); !p.sees(")"); p.skip(separators) {
		if p.at == len(p.text) {
			return nil, &SyntaxError{open, "this parenthesis is not closed"}
		}
		read := p.bare
		if p.sees("'") {
			read = p.quoted
		}
		value, err := read()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	p.at++
	return values, nil
}

func (p *parser) quoted() (string, *SyntaxError) {
	start := p.at
	for p.sees("'") { // a doubled quote ends one stretch and starts the next
		n := strings.IndexByte(p.text[p.at+1:], '\'')
		if n < 0 {
			return "", &SyntaxError{start, "this quote is not closed"}
		}
		p.at += n + 2
	}
	return strings.ReplaceAll(p.text[start+1:p.at-1], "''", "'"), nil
}

// bare reads a value without quotes, which may have parentheses of its own, as in HOST(1414).
func (p *parser) bare() (string, *SyntaxError) {
	start := p.at
	for depth := 1; p.at < len(p.text) && (depth > 1 || !p.sees(separators+")")); p.at++ {
		switch p.text[p.at] {
		case '\'', ';':
			return "", &SyntaxError{p.at, "put the whole value in quotes, and double any quote in it"}
		case ')':
			depth--
		case '(':
			depth++
			if depth > DepthMax {
				return "", &SyntaxError{p.at, "parentheses go more than 8 deep"}
			}
		}
	}
	return strings.ToUpper(p.text[start:p.at]), nil
}
