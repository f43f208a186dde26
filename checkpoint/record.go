// Package checkpoint says what a checkpoint holds, and runs checkpoints when they are due. Package logmgr does this
// by itself; a program has no need to call it.
package checkpoint

import (
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// A Record is the data of a checkpoint record. Every resource has saved all that was logged before From, so
// restart reads on from there.
type Record struct {
	From      rba.RBA
	Origin    bool     // no resource has been changed yet
	Resources []string // by resource manager, from the first
	// Units were open at some time after From. Each state may be later than From, and says by its last record how much.
	Units []unit.State
}

func (r *Record) code(c *format.Coder) {
	format.Number(c, &r.From)
	c.Flag(&r.Origin)
	format.List(c, &r.Resources, c.Text)
	format.List(c, &r.Units, func(u *unit.State) { u.Code(c) })
}

// Encode returns the record's data.
func (r *Record) Encode() []byte {
	var c format.Coder
	r.code(&c)
	return c.Bytes
}

// Decode is the inverse of Encode.
func Decode(data []byte) (*Record, error) {
	r, c := new(Record), format.Coder{Bytes: data, Decoding: true}
	if r.code(&c); !c.Done() {
		return nil, format.ErrRecord
	}
	return r, nil
}

// Hold returns the RBA from which restart needs the log.
func (r *Record) Hold() rba.RBA {
	hold := r.From
	for i := range r.Units {
		hold = min(hold, r.Units[i].Hold())
	}
	return hold
}
