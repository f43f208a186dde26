package main

import "sync"

// A batcher gives group commit to a log that has none. The committer who finds the log idle writes all that
// is waiting, so a lone writer pays for no hand-over; the others join the next group, and wake only once.
type batcher[T any] struct {
	write func(records []T) error // makes a group durable; calls do not overlap

	mu      sync.Mutex
	filling *group[T] // nil if nobody is waiting
	latest  *group[T] // the last to have been formed
}

type group[T any] struct {
	records []T
	done    chan struct{}
	err     error
}

func (b *batcher[T]) commit(_ int, data T) error {
	b.mu.Lock()
	if g := b.filling; g != nil {
		g.records = append(g.records, data)
		b.mu.Unlock()
		<-g.done
		return g.err
	}
	g, previous := &group[T]{records: append(make([]T, 0, 64), data), done: make(chan struct{})}, b.latest
	b.filling, b.latest = g, g
	b.mu.Unlock()

	if previous != nil {
		<-previous.done
	}
	b.mu.Lock()
	b.filling = nil
	b.mu.Unlock()
	g.err = b.write(g.records)
	close(g.done)
	return g.err
}
