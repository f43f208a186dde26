package logmgr

import (
	"strconv"

	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// A Record is one entry of the log.
type Record struct {
	RBA  rba.RBA
	LRSN rba.LRSN
	URID rba.RBA // the RBA of the first record of its unit of recovery, or 0
	Type RecordType
	RM   ResourceManager
	Data []byte
}

// A RecordType says what a record is for.
type RecordType uint8

// TypePlain is the type of the records that Append, AppendBatch and Write make.
const TypePlain = RecordType(format.Plain)

func (t RecordType) String() string {
	if t == TypePlain {
		return "PLAIN"
	}
	return "TYPE" + strconv.Itoa(int(t))
}

// A ResourceManager is the component that wrote a record.
type ResourceManager uint8

// RMApplication writes plain records.
const RMApplication = ResourceManager(format.Application)

func (rm ResourceManager) String() string {
	if rm == RMApplication {
		return "APPLICATION"
	}
	return "RM" + strconv.Itoa(int(rm))
}

func current(c *scan.Cursor, data []byte) Record {
	return Record{RBA: c.RBA, LRSN: c.LRSN, URID: c.URID, Type: RecordType(c.Type), RM: ResourceManager(c.RM), Data: data}
}
