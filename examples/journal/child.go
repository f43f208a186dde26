package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

const (
	writers = 64

	// The child is killed after acksMax lines or, on a slow disk, once it has had its time and has written
	// enough to damage.
	acksMin, acksMax = 4_000, 150_000
	writingTime      = 2 * time.Second
)

// An ack says that the log acknowledged a line as durable.
type ack struct {
	at   rba.RBA
	line int
}

// writeUntilKilled is the child. It prints an ack after each commit, and never closes the log.
func writeUntilKilled(ctx context.Context, dir string, lines [][]byte) error {
	log, err := logmgr.Open(primary(dir), logmgr.Options{MirrorDir: mirror(dir), DataSets: 4, DataSetSize: 16 << 20, FailWhenFull: true})
	if err != nil {
		return err
	}
	failed := make(chan error, writers)
	for writer := range writers {
		go func() {
			for n := writer; ; n += writers {
				line := n % len(lines)
				at, err := log.Write(ctx, lines[line]) // returns once both copies hold the line
				if err != nil {
					failed <- err
					return
				}
				fmt.Printf("%d %d\n", uint64(at), line)
			}
		}()
	}
	return <-failed
}

// runAndKillChild returns every ack that the child printed, and how long it wrote for.
func runAndKillChild(ctx context.Context, dir string) (acks []ack, took time.Duration, err error) {
	alive, kill := context.WithCancel(ctx)
	defer kill()
	child, err := demo.Start(alive, dir)
	if err != nil {
		return nil, 0, err
	}

	var began time.Time
	for printed := bufio.NewReader(child.Out); ; {
		var a ack
		if _, err := fmt.Fscanf(printed, "%d %d\n", &a.at, &a.line); err != nil {
			break
		}
		acks = append(acks, a)
		if len(acks) == 1 {
			began = time.Now()
		}
		if took == 0 && (len(acks) >= acksMax || len(acks) >= acksMin && time.Since(began) >= writingTime) {
			took = time.Since(began)
			kill()
		}
	}
	kill()
	if err := child.Wait(); took == 0 {
		return nil, 0, errors.Join(context.Cause(ctx), fmt.Errorf("the writers stopped early: %w", err))
	}
	return acks, took, nil
}
