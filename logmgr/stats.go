package logmgr

// Stats counts what a log has done since it was opened.
type Stats struct {
	Appends     uint64 `json:"appends"`      // records appended
	AppendBytes uint64 `json:"append_bytes"` // their data
	Forces      uint64 `json:"forces"`       // requests to make records durable
	Writes      uint64 `json:"writes"`       // durable writes that served them; one write to both copies counts once
	Blocks      uint64 `json:"blocks"`       // blocks written
	BufferWaits uint64 `json:"buffer_waits"` // appends that waited for room in the buffer
	SpaceWaits  uint64 `json:"space_waits"`  // appends that waited for room in the ring

	BufferReads uint64 `json:"buffer_reads"` // reads served from the buffer
	ActiveReads uint64 `json:"active_reads"` // reads served from the ring

	BSDSUpdates    uint64 `json:"bsds_updates"`
	BlocksRepaired uint64 `json:"blocks_repaired"` // blocks rewritten from the other copy
	Copies         int    `json:"copies"`          // copies in service now
}

// Stats returns the counters.
func (l *Log) Stats() Stats {
	w := l.writer.Stats()
	return Stats{
		Appends: w.Appends, AppendBytes: w.AppendBytes, Forces: w.Forces, Writes: w.Writes, Blocks: w.Blocks,
		BufferWaits: w.BufferWaits, SpaceWaits: w.SpaceWaits,
		BufferReads: l.source.BufferReads.Load(), ActiveReads: l.source.ActiveReads.Load(),
		BSDSUpdates: l.ring.Boot.Updates(), BlocksRepaired: l.ring.BlocksMended(), Copies: len(l.state().Copies()),
	}
}
