package main

import (
	"reflect"
	"runtime"
	"slices"
)

// allAllocations counts those of the whole process while work runs.
func allAllocations(work func() error) (int64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := work()
	runtime.ReadMemStats(&after)
	return int64(after.Mallocs - before.Mallocs), err
}

// ownAllocations counts those that work makes in its own goroutine. Tiny ones count once for each 16 bytes.
func ownAllocations(work func() error) (int64, error) {
	f, rate := runtime.FuncForPC(reflect.ValueOf(work).Pointer()), runtime.MemProfileRate
	before := allocationsUnder(f)
	runtime.MemProfileRate = 1
	err := work()
	runtime.MemProfileRate = rate
	return allocationsUnder(f) - before, err
}

// allocationsUnder counts the heap profile's allocations that had f on their stack.
func allocationsUnder(f *runtime.Func) (count int64) {
	runtime.GC() // the profile is as of the last collection
	var records []runtime.MemProfileRecord
	n, whole := runtime.MemProfile(nil, true)
	for !whole {
		records = make([]runtime.MemProfileRecord, 2*n)
		n, whole = runtime.MemProfile(records, true)
	}
	for _, r := range records[:n] {
		if slices.ContainsFunc(r.Stack(), func(pc uintptr) bool { return runtime.FuncForPC(pc-1).Entry() == f.Entry() }) {
			count += r.AllocObjects
		}
	}
	return count
}
