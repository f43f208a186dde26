package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"
)

var idleChannelsSuite = suite{
	name:       "idle-channels",
	title:      "memory and CPU of 2,000 channels that are connected and idle, both ends counted",
	contenders: []contender{{name: reclogName}},
	examine:    examineIdleChannels,
}

func examineIdleChannels(ctx context.Context, s site) (_ []verdict, err error) {
	p, err := s.openNodes(ctx, func(s site) (*storeDB, error) { return s.openStore(ctx, nil) })
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	names := make([]string, s.scaled(2000))
	for i := range names {
		names[i] = fmt.Sprint("IDLE.", i)
	}
	base := heapAndStacks()
	if err := errors.Join(p.connect(ctx, names...), p.reset(ctx)); err != nil {
		return nil, err
	}
	bytes := heapAndStacks() - base
	cpu, start := cpuTime(), time.Now()
	select {
	case <-time.After(10 * s.turn):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	share := float64(cpuTime()-cpu) / float64(time.Since(start))
	if ends := p.running(); ends != 2*len(names) {
		return nil, fmt.Errorf("%d ends are running, of %d", ends, 2*len(names))
	}
	what := fmt.Sprintf(", both ends of %d channels", len(names))
	return []verdict{figure("memory"+what, bytes/mib, "MiB").under(100), figure("CPU"+what, 100*share, "% of a core").under(1)}, nil
}

// heapAndStacks returns the memory in use. It gives back the rest at once, so that the runtime has nothing left to do.
func heapAndStacks() float64 {
	var stats runtime.MemStats
	runtime.GC() // with the next, this empties the pools
	debug.FreeOSMemory()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse + stats.StackInuse)
}
