package admin

import (
	"fmt"
	"slices"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
)

// A Status says whether a log is well, how near it is to its limits, and what holds it back.
type Status struct {
	Time     time.Time `json:"time"`
	Problems []Problem `json:"problems"` // the gravest first; none if all is well

	Log         logmgr.Health `json:"log"`
	RBAHeadroom uint64        `json:"rba_headroom"` // bytes of log before it stops for good
	InDoubt     []string      `json:"in_doubt"`

	Backups []logmgr.BackupStatus `json:"backups"` // oldest first

	Stats     logmgr.Stats  `json:"stats"`
	CommitP50 time.Duration `json:"commit_p50_ns"` // upper bounds, from [logmgr.Latency]
	CommitP99 time.Duration `json:"commit_p99_ns"`

	Store *StoreStatus `json:"store,omitempty"`
}

// A Problem is something that an operator should attend to.
type Problem struct {
	Kind   string `json:"kind"` // failed, ring, offload, copy, suspended, rba, in_doubt or structure
	What   string `json:"what"`
	Action string `json:"action"`
}

// A StoreStatus is a store's part of a [Status].
type StoreStatus struct {
	Queues []QueueStatus `json:"queues"` // by name
	Tables int           `json:"tables"`
	store.Usage
	Structures []StructureStatus `json:"structures,omitempty"` // of its group, by name
}

// A StructureStatus describes a shared structure.
type StructureStatus struct {
	Name     string        `json:"name"`
	Size     int64         `json:"size"`
	Used     int64         `json:"used"`
	Failure  string        `json:"failure,omitempty"`
	BackedUp time.Time     `json:"backed_up,omitzero"`
	BackupIn string        `json:"backup_in,omitempty"` // the member whose log has it
	Queues   []QueueStatus `json:"queues"`
}

// A QueueStatus is the depth of a queue.
type QueueStatus struct {
	Name     string `json:"name"`
	Depth    int64  `json:"depth"`
	MaxDepth int64  `json:"max_depth,omitempty"`
}

// StatusOf describes a log and, unless s is nil, the store on it. It waits for no commit, so it answers while the
// log is full or suspended.
func StatusOf(log *logmgr.Log, s *store.Store) Status {
	h, latency := log.Health(), log.Latency()
	stop := h.RBABytes.Stop()
	st := Status{
		Time: time.Now().UTC(), Log: h, RBAHeadroom: uint64(stop - min(h.End, stop)), InDoubt: lastingDoubts(log),
		Stats: log.Stats(), CommitP50: latency.Quantile(0.5), CommitP99: latency.Quantile(0.99), Backups: log.Backups(),
	}
	st.Problems = st.diagnose()
	if s != nil {
		st.Store = &StoreStatus{Queues: depthsOf(s.Queues()), Tables: len(s.Tables()), Usage: s.Usage(), Structures: structuresOf(s)}
		for _, shared := range st.Store.Structures {
			if shared.Failure != "" {
				st.Problems = append(st.Problems, Problem{"structure", shared.Failure, "RECOVER CFSTRUCT, or open the group again with every member"})
			}
		}
	}
	return st
}

func depthsOf(queues []store.ObjectInfo) []QueueStatus {
	depths := []QueueStatus{}
	for _, q := range queues {
		depths = append(depths, QueueStatus{q.Name, q.Entries, q.MaxDepth})
	}
	return depths
}

func structuresOf(s *store.Store) (all []StructureStatus) {
	for _, st := range s.Structures() {
		info, failure := st.Info(), ""
		if info.Err != nil {
			failure = info.Err.Error()
		}
		all = append(all, StructureStatus{info.Name, info.Size, info.Used, failure, info.BackedUp.UTC(), info.BackupIn, depthsOf(st.Queues())})
	}
	return all
}

// ringPercentMax is how full the ring may be before that is a problem.
const ringPercentMax = 90

func (s Status) ringPercent() int64 {
	return (s.Log.RingBytes - s.Log.FreeBytes) * 100 / max(s.Log.RingBytes, 1)
}

func (s Status) diagnose() []Problem {
	h, problems := s.Log, []Problem{}
	add := func(kind, what, action string) { problems = append(problems, Problem{kind, what, action}) }
	if h.Failure != "" {
		add("failed", h.Failure, "mend the cause, and open the log again")
	}
	if full := fmt.Sprintf("the ring is %d%% full", s.ringPercent()); s.ringPercent() >= ringPercentMax {
		if h.Archiving {
			add("ring", fmt.Sprintf("%s: %d of %d data sets await offload", full, h.Backlog, h.DataSets),
				"mend or speed up offload; DEFINE LOG adds a data set")
		} else {
			add("ring", full+", held by "+h.HeldBy, "release the records, drop the hold or end the unit; DEFINE LOG adds a data set")
		}
	}
	if h.OffloadFailure != "" {
		add("offload", "offload is failing: "+h.OffloadFailure, "mend the destination before the ring fills")
	}
	for _, c := range h.Copies {
		if c.Retired {
			add("copy", "the copy in "+c.Dir+" is retired", "mend its disk; if the directory is gone, make it again or run reclog repair")
		}
	}
	if h.Suspended {
		add("suspended", "the log is suspended, and all writes wait", "RESUME QMGR LOG")
	}
	if h.RBABytes.Urgency(h.End) != rba.Ample {
		cure := "reset"
		if h.RBABytes == rba.Width6 {
			cure = "widen"
		}
		add("rba", "the RBA range ends in "+size(s.RBAHeadroom), "stop the log, and run reclog rba "+cure)
	}
	if len(s.InDoubt) > 0 {
		add("in_doubt", "in doubt: "+some(s.InDoubt, listedMax), "have the coordinator resolve it, or RESOLVE INDOUBT")
	}
	return problems
}

// latestBackup returns the zero value if there is none.
func (s Status) latestBackup() (latest logmgr.BackupStatus) {
	if len(s.Backups) > 0 {
		latest = s.Backups[len(s.Backups)-1]
	}
	return latest
}

// age returns how long before the status t was, or 0 if t is not set.
func (s Status) age(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(s.Time.Sub(t), 0)
}

// lastingDoubts leaves out the units that are decided within a moment, as a busy channel's batches are.
func lastingDoubts(log *logmgr.Log) []string {
	xids := append([]string{}, log.InDoubt()...)
	if len(xids) == 0 {
		return xids
	}
	time.Sleep(100 * time.Millisecond)
	still := log.InDoubt()
	return slices.DeleteFunc(xids, func(xid string) bool { _, found := slices.BinarySearch(still, xid); return !found })
}
