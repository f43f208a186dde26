// Journal shows that a log keeps what it acknowledged. A child process logs the Go toolchain's source
// from many writers into a dual log, and is killed in mid-write. Then one copy is damaged, the log is
// restarted, and every acknowledged line is read back.
//
//	go run ./examples/journal
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "journal:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && !demo.IsChild() {
		return errors.New("takes no arguments")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	lines, err := sourceLines(ctx)
	if err != nil {
		return err
	}
	if demo.IsChild() {
		return writeUntilKilled(ctx, os.Args[1], lines)
	}
	return demo.Tell(ctx, os.Stdout, func(ctx context.Context, out io.Writer, dir string) error {
		return demonstrate(ctx, out, dir, lines)
	})
}

func demonstrate(ctx context.Context, out io.Writer, dir string, lines [][]byte) error {
	fmt.Fprintf(out, "1. write    %d writers log the Go toolchain's source, a line a commit, to two copies\n", writers)
	acks, took, err := runAndKillChild(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "2. kill     their process is killed after %v, with %s lines acknowledged as durable\n",
		took.Round(time.Millisecond), humanize.Comma(int64(len(acks))))

	if err := damage(filepath.Join(primary(dir), "active.001")); err != nil {
		return err
	}
	found, err := findDamage(ctx, dir)
	if err != nil {
		return err
	}
	if found == nil {
		return errors.New("the damage went unnoticed")
	}
	fmt.Fprintf(out, "3. damage   %s of the first copy is overwritten; a check finds it at RBA %s\n",
		humanize.IBytes(damageBytes), found.Range)

	if err := restart(ctx, out, dir, lines, acks); err != nil {
		return err
	}
	if found, err = findDamage(ctx, dir); err != nil {
		return err
	} else if found != nil {
		return found
	}
	fmt.Fprintln(out, "6. repair   the first copy is mended from the second, and both check as sound")
	return nil
}

// restart opens the crashed log, compares it with what was acknowledged, and repairs it.
func restart(ctx context.Context, out io.Writer, dir string, lines [][]byte, acks []ack) (err error) {
	began := time.Now()
	log, err := logmgr.Open(primary(dir), logmgr.Options{MustExist: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	fmt.Fprintf(out, "4. restart  the log opens unaided in %v\n", time.Since(began).Round(time.Millisecond))

	want := make(map[rba.RBA][]byte, len(acks))
	for _, a := range acks {
		want[a.at] = lines[a.line]
	}
	intact := 0
	for rec, err := range log.Scan(ctx, 0) {
		if err != nil {
			return err
		}
		if line, acknowledged := want[rec.RBA]; acknowledged && bytes.Equal(rec.Data, line) {
			intact++
		}
	}
	if intact != len(acks) {
		return fmt.Errorf("only %d of %d acknowledged lines read back", intact, len(acks))
	}
	fmt.Fprintf(out, "5. read     all %s acknowledged lines are there, byte for byte\n", humanize.Comma(int64(intact)))

	_, err = log.Repair(ctx)
	return err
}

func primary(dir string) string { return filepath.Join(dir, "copy1") }
func mirror(dir string) string  { return filepath.Join(dir, "copy2") }
