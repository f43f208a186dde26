package report

import (
	"encoding/binary"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// AppendPrintable appends text to b in a form that is safe on a terminal. Tabs and printable characters
// stay as they are; each other byte becomes an escape such as \n or \x1b.
func AppendPrintable(b, text []byte) []byte { return onTerminal.append(b, text) }

// Printable is [AppendPrintable] for a string.
func Printable(text string) string { return string(AppendPrintable(nil, []byte(text))) }

var (
	inGo       = newEscaper("", escapeGo)
	inJSON     = newEscaper("", escapeJSON)
	onTerminal = newEscaper("\t\"\\", escapeGo)
	wholeJSON  = newEscaper(`"\`, escapeJSON)
)

// An escaper makes text printable. Its table spares it a branch for each tab, quote and line end, which in real text
// cannot be predicted.
type escaper struct {
	short [256]shortForm
	long  func(b, char []byte) []byte // appends the escape for one UTF-8 sequence, or one stray byte
}

// A shortForm is the one or two bytes that stand for a byte, if length is not 0.
type shortForm struct{ bytes, length uint16 }

// newEscaper returns one that escapes quotes, backslashes and all that is not printable, but for the bytes to keep.
func newEscaper(keep string, long func(b, char []byte) []byte) *escaper {
	e := &escaper{long: long}
	for c := ' '; c <= '~'; c++ {
		e.short[c] = shortForm{uint16(c), 1}
	}
	for c, letter := range map[byte]uint16{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'} {
		e.short[c] = shortForm{'\\' | letter<<8, 2}
	}
	for _, c := range keep {
		e.short[c] = shortForm{uint16(c), 1}
	}
	return e
}

func (e *escaper) appendQuoted(b, text []byte) []byte {
	return append(e.append(append(b, '"'), text), '"')
}

func (e *escaper) append(b, text []byte) []byte {
	const stepBytes = 4 << 10 // bounds the room that is made and not used
	for len(text) > 0 {
		step := text[:min(len(text), stepBytes)]
		b = slices.Grow(b, 2*len(step))
		read, written := e.putShort(b[len(b):cap(b)], step)
		if b, text = b[:len(b)+written], text[read:]; read == len(step) {
			continue
		}
		r, size := utf8.DecodeRune(text)
		if size > 1 && strconv.IsPrint(r) {
			b = append(b, text[:size]...)
		} else {
			b = e.long(b, text[:size])
		}
		text = text[size:]
	}
	return b
}

// putShort goes on until it meets a byte that has no short form.
func (e *escaper) putShort(room, text []byte) (read, written int) {
	for i, c := range text {
		form := e.short[c]
		if form.length == 0 {
			return i, written
		}
		binary.LittleEndian.PutUint16(room[written:written+2], form.bytes)
		written += int(form.length)
	}
	return len(text), written
}

func escapeGo(b, char []byte) []byte {
	for _, c := range char {
		b = append(b, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
	}
	return b
}

func escapeJSON(b, char []byte) []byte {
	r, _ := utf8.DecodeRune(char)
	for _, u := range utf16.AppendRune(make([]uint16, 0, 2), r) {
		b = append(b, '\\', 'u', hexDigits[u>>12], hexDigits[u>>8&15], hexDigits[u>>4&15], hexDigits[u&15])
	}
	return b
}
