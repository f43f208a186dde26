package rba

// A Width is the number of bytes that an RBA takes in a record's header. It sets the log's range.
type Width uint8

// The two widths.
const (
	Width6 Width = 6 // a range of 2^48 bytes
	Width8 Width = 8 // a range of 2^64 bytes
)

// Valid reports whether w is one of the two widths.
func (w Width) Valid() bool { return w == Width6 || w == Width8 }

// Stop returns the RBA at which a log of this width refuses new work.
func (w Width) Stop() RBA {
	if w == Width6 {
		return 0xFFF8_0000_0000
	}
	return 0xFFFF_FFC0_0000_0000
}

// Warning returns the RBA beyond which a log of this width warns that its range is running out.
func (w Width) Warning() RBA {
	if w == Width6 {
		return 0xF000_0000_0000
	}
	return 0xFFFF_8000_0000_0000
}

// An Urgency says how near a log is to the end of its range.
type Urgency int

// The urgencies. The stretch from the warning point to the stop is divided at a half and at seven eighths.
const (
	Ample        Urgency = iota // not beyond the warning point
	PlanReset                   // beyond it
	ResetNow                    // beyond half way to the stop
	StopAndReset                // beyond seven eighths of the way
)

// Urgency returns how near to the stop a log of this width is when it ends at this RBA.
func (w Width) Urgency(end RBA) Urgency {
	switch eighth := (w.Stop() - w.Warning()) / 8; {
	case end > w.Stop()-eighth:
		return StopAndReset
	case end > w.Stop()-4*eighth:
		return ResetNow
	case end > w.Warning():
		return PlanReset
	}
	return Ample
}
