// Package sim is the crash simulation. It has only tests.
//
// A schedule is the few lives of one log on a [example.com/reclog/vfs/crashfs] disk. Each life opens the
// log, compares it with a plain model, does random operations, and ends in a close, a kill or a power cut,
// which may also come at any step before. A seed decides it all, but for the order in which goroutines run.
// Most schedules also run units of recovery on two ledgers, which are saved on the same disk: after each restart a
// committed unit must be whole, a prepared one waiting, and any other gone.
// An inspector is compared with the model between lives. After a last, quiet life the log must verify, and its
// destinations must hold no expired archive and no partial file.
//
//	go test ./internal/sim                                              the usual few thousand schedules
//	go test ./internal/sim -run Random -schedules 1000000 -timeout 1h   a million; -from shifts the seeds
//	go test ./internal/sim -run Random -seed 1234 -v                    one, with its story
//
// To cover a new feature, draw its options in newRun, add rows to operations, give run a model of it, and
// add that model's check to restartChecks. A new way for a disk to misbehave is a row of troubles.
package sim
