package main

import (
	"context"
	"runtime"
	"time"
)

// A heapWatch follows what is added to the live heap from its start.
type heapWatch struct {
	base, most float64
	looked     time.Time
}

func watchHeap() *heapWatch {
	runtime.GC() // with the next, this empties the pools of earlier work
	return &heapWatch{base: liveHeap(), looked: time.Now()}
}

// look returns the bytes that are added now. It costs a collection.
func (w *heapWatch) look() float64 {
	added := liveHeap() - w.base
	w.most, w.looked = max(w.most, added), time.Now()
	return added
}

// during looks at an interval while work runs, and once afterwards.
func (w *heapWatch) during(ctx context.Context, interval time.Duration, work func(context.Context) (sample, error)) (sample, error) {
	defer w.look()
	return tending(ctx, func(context.Context) error {
		if time.Since(w.looked) > interval {
			w.look()
		}
		return nil
	}, work)
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
