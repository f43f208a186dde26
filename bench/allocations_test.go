package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOwnAllocationsLeaveOutOtherGoroutines(t *testing.T) {
	var kept [1000][]byte
	allocate := func(slots [][]byte) {
		for i := range slots {
			slots[i] = make([]byte, 64)
		}
	}
	for range 2 {
		n, err := ownAllocations(func() error {
			done := make(chan struct{})
			go func() { allocate(kept[100:]); close(done) }()
			allocate(kept[:100])
			<-done
			return nil
		})
		require.NoError(t, err)
		assert.InDelta(t, 105, n, 5)
	}
}
