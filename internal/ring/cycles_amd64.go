package ring

// cycles reads the time stamp counter, without waiting for earlier instructions.
func cycles() uint64
