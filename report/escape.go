package report

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// AppendPrintable appends text to b in a form that is safe on a terminal. Tabs and printable characters
// stay as they are; each other byte becomes an escape such as \n or \x1b.
func AppendPrintable(b, text []byte) []byte {
	return appendEscaped(b, text, func(b, char []byte) []byte {
		if c := char[0]; c == '\t' || c == '"' || c == '\\' {
			return append(b, c)
		}
		return escapeGo(b, char)
	})
}

// Printable is [AppendPrintable] for a string.
func Printable(text string) string { return string(AppendPrintable(nil, []byte(text))) }

// An escaper appends the escape for char, which is one UTF-8 sequence or one stray byte.
type escaper func(b, char []byte) []byte

func appendQuoted(b, text []byte, escape escaper) []byte {
	return append(appendEscaped(append(b, '"'), text, escape), '"')
}

// appendEscaped copies text, and calls escape for quotes, backslashes and all that is not printable.
func appendEscaped(b, text []byte, escape escaper) []byte {
	for {
		n := plainPrefix(text)
		b, text = append(b, text[:n]...), text[n:]
		if len(text) == 0 {
			return b
		}
		r, size := utf8.DecodeRune(text)
		if size > 1 && strconv.IsPrint(r) {
			b = append(b, text[:size]...)
		} else {
			b = escape(b, text[:size])
		}
		text = text[size:]
	}
}

// plainPrefix counts the leading bytes that are printable ASCII, and neither a quote nor a backslash.
func plainPrefix(text []byte) (n int) {
	const each = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		// Each term sets the top bit of the bytes that it objects to. A carry or borrow can mark a plain
		// byte too, but only after one that is rightly marked.
		w := binary.LittleEndian.Uint64(text[n:])
		marks := (w | (w + each) | (w - ' '*each) | ((w ^ '"'*each) - each) | ((w ^ '\\'*each) - each)) & (0x80 * each)
		if marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

// shortEscapes holds the letter after the backslash, for the escapes that Go and JSON share.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func escapeGo(b, char []byte) []byte {
	if letter := shortEscapes[char[0]]; letter != 0 {
		return append(b, '\\', letter)
	}
	for _, c := range char {
		b = append(b, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
	}
	return b
}

func escapeJSON(b, char []byte) []byte {
	if letter := shortEscapes[char[0]]; letter != 0 {
		return append(b, '\\', letter)
	}
	r, _ := utf8.DecodeRune(char)
	for _, u := range utf16.AppendRune(make([]uint16, 0, 2), r) {
		b = append(b, '\\', 'u', hexDigits[u>>12], hexDigits[u>>8&15], hexDigits[u>>4&15], hexDigits[u&15])
	}
	return b
}
