package compress

import (
	"fmt"
	"strings"
)

// Mode says how new records are compressed. The zero value means that none was chosen.
type Mode uint8

// The modes. Their numbers are stored on disk.
const (
	None Mode = 1 + iota // store records as they are
	RLE                  // run-length encoding
	Any                  // leave the choice to the log, which takes RLE
	Zstd                 // Zstandard: slower than RLE, but it also shrinks text
)

var modeNames = [...]string{None: "NONE", RLE: "RLE", Any: "ANY", Zstd: "ZSTD"}

const modeChoices = "use NONE, RLE, ANY or ZSTD"

// ParseMode returns the mode with the given name, in any letter case.
func ParseMode(name string) (Mode, error) {
	for m := None; m.Valid(); m++ {
		if strings.EqualFold(name, modeNames[m]) {
			return m, nil
		}
	}
	return 0, fmt.Errorf("unknown compression %q: %s", name, modeChoices)
}

// Valid reports whether m is one of the four modes.
func (m Mode) Valid() bool { return None <= m && m <= Zstd }

// String returns the mode's name, which is empty for the zero value.
func (m Mode) String() string {
	if m > Zstd {
		return fmt.Sprintf("Mode(%d)", uint8(m))
	}
	return modeNames[m]
}

// MarshalText implements [encoding.TextMarshaler].
func (m Mode) MarshalText() ([]byte, error) {
	if m > Zstd {
		return nil, fmt.Errorf("unknown compression %d: %s", uint8(m), modeChoices)
	}
	return []byte(modeNames[m]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text gives the zero value.
func (m *Mode) UnmarshalText(text []byte) error {
	parsed, err := ParseMode(string(text))
	if err != nil && len(text) > 0 {
		return err
	}
	*m = parsed
	return nil
}
