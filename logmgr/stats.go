package logmgr

import (
	"example.com/reclog/compress"
)

// Stats counts what a log has done since it was opened.
type Stats struct {
	Appends     uint64 `json:"appends"`      // records appended
	AppendBytes uint64 `json:"append_bytes"` // their data
	Forces      uint64 `json:"forces"`       // requests to make records durable
	Writes      uint64 `json:"writes"`       // durable writes that served them; one write to both copies counts once
	Blocks      uint64 `json:"blocks"`       // blocks written
	BufferWaits uint64 `json:"buffer_waits"` // appends that waited for room in the buffer
	SpaceWaits  uint64 `json:"space_waits"`  // appends that waited for room in the ring

	BufferReads  uint64 `json:"buffer_reads"`  // reads served from the buffer
	ActiveReads  uint64 `json:"active_reads"`  // reads served from the ring
	ArchiveReads uint64 `json:"archive_reads"` // reads served from archives

	Archives        uint64 `json:"archives"`         // archives made
	BlocksOffloaded uint64 `json:"blocks_offloaded"` // the blocks in them
	ArchiveBytes    uint64 `json:"archive_bytes"`    // their size
	OffloadBacklog  int64  `json:"offload_backlog"`  // bytes of the full data sets that await offload now

	Compression compress.Stats `json:"compression"`
	Expansion   compress.Stats `json:"expansion"`

	Commits     uint64 `json:"commits"` // of units that had logged something
	Backouts    uint64 `json:"backouts"`
	Checkpoints uint64 `json:"checkpoints"`
	Shunts      uint64 `json:"shunts"`
	ShuntBytes  uint64 `json:"shunt_bytes"`

	BSDSUpdates    uint64 `json:"bsds_updates"`
	BlocksRepaired uint64 `json:"blocks_repaired"` // blocks rewritten from the other copy
	Copies         int    `json:"copies"`          // copies in service now
}

// Stats returns the counters.
func (l *Log) Stats() Stats {
	w, u := l.writer.Stats(), &l.units.Stats
	var backlog int64
	for _, d := range l.offloader.Backlog(l.state(), l.writer.Durable()) {
		backlog += d.Range.Bytes()
	}
	return Stats{
		Appends: w.Appends, AppendBytes: w.AppendBytes, Forces: w.Forces, Writes: w.Writes, Blocks: w.Blocks,
		BufferWaits: w.BufferWaits, SpaceWaits: w.SpaceWaits,
		BufferReads: l.source.BufferReads.Load(), ActiveReads: l.source.ActiveReads.Load(),
		ArchiveReads: l.source.ArchiveReads.Load(), OffloadBacklog: backlog,
		Archives: l.offloader.Archives.Load(), BlocksOffloaded: l.offloader.Blocks.Load(), ArchiveBytes: l.offloader.Bytes.Load(),
		Compression: l.compression.Stats(), Expansion: l.source.Expansion.Stats(),
		Commits: u.Commits.Load(), Backouts: u.Backouts.Load(), Checkpoints: u.Checkpoints.Load(),
		Shunts: u.Shunts.Load(), ShuntBytes: u.ShuntBytes.Load(),
		BSDSUpdates: l.ring.Boot.Updates(), BlocksRepaired: l.ring.BlocksMended(), Copies: len(l.state().Copies()),
	}
}
