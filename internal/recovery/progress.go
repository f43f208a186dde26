package recovery

import "time"

// A save costs time, so a restart makes few, until it has been interrupted and may well be again.
const (
	savesAtFirst     = 4
	savesInterrupted = 64
	saveStepsMin     = 1024
	saveIntervalMax  = 10 * time.Second
)

// A progress reports on a phase of restart, and says when it should save its work.
type progress struct {
	report  func(done int64)
	total   int64
	between int64 // work from one save to the next
	steps   int

	saved   int64
	savedAt time.Time
	told    int64
}

func (r *restart) newProgress(undoing bool, total int64) *progress {
	p := &progress{total: total, between: total / savesAtFirst, savedAt: time.Now()}
	if r.interrupted {
		p.between = total / savesInterrupted
	}
	p.report = func(done int64) { r.report(undoing, done, total) }
	p.report(0)
	return p
}

// advance counts a step, after which this much is done, and reports whether to save now.
func (p *progress) advance(done int64) bool {
	if p.steps++; p.steps%saveStepsMin != 0 {
		return false
	}
	if done-p.told >= p.total/100 {
		p.told = done
		p.report(done)
	}
	if done-p.saved < p.between && time.Since(p.savedAt) < saveIntervalMax || p.total-done < p.between/4 {
		return false
	}
	p.saved, p.savedAt = done, time.Now()
	return true
}

func (p *progress) finish() { p.report(p.total) }
