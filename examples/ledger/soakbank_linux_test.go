package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
)

const (
	soakTellers  = 8
	dataSets     = 4
	dataSetBytes = 256 << 10
	memoryCap    = 512 << 20 // of writable address space, which counts threads' stacks in full
)

// counts says how many transfers each teller has made. A teller numbers its own from 1, so a count names them all.
type counts [soakTellers]int

// A message is a line from the child. It has one of these.
type message struct {
	Audited *counts `json:",omitempty"`
	Ack     string  `json:",omitempty"`
	Status  *status `json:",omitempty"`
}

type status struct {
	Fault             fault
	Refused, Backups  int64
	Offloads          uint64
	Copies, Catalogue int
	OffloadFailure    string
}

func say(m message) error { return json.NewEncoder(os.Stdout).Encode(m) }

// count adds the transfer with this id, which must be its teller's next: none may be missing, or come twice.
func (c *counts) count(id string) error {
	var teller, n int
	if _, err := fmt.Sscanf(id, "%d/%d", &teller, &n); err != nil {
		return err
	}
	if c[teller]++; n != c[teller] {
		return fmt.Errorf("transfer %s is where %d/%d should be", id, teller, c[teller])
	}
	return nil
}

// A summary stands for any number of receipts, in bounded room.
type summary struct {
	Counts counts
	Moved  [accounts]int
}

func (s *summary) add(receipt store.Message) error {
	var t transfer
	if err := json.Unmarshal(receipt.Body, &t); err != nil {
		return err
	}
	s.Moved[t.From] -= t.Amount
	s.Moved[t.To] += t.Amount
	return s.Counts.count(receipt.ID)
}

// A soakBank is a bank that retires its receipts into a summary.
type soakBank struct {
	*bank
	retired *store.Table
	disk    *faultyDisk
	backups atomic.Int64
}

var summaryKey = []byte("summary")

// runSoakBank is the child: it restarts the bank, audits it, and works until it is killed.
func runSoakBank(ctx context.Context, dir string) (err error) {
	if !underRaceDetector() {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}); err != nil {
			return err
		}
	}
	b := &soakBank{disk: newFaultyDisk(dir)}
	b.bank, err = openBank(ctx, filepath.Join(dir, "primary"), store.Options{PoolSize: 4 << 20, Log: logmgr.Options{
		FS: b.disk, MirrorDir: b.disk.mirror, DataSets: dataSets, DataSetSize: dataSetBytes,
		Archive: archive.Options{To: b.disk.archive, HistoryBytes: dataSetBytes},
		Logger:  slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}})
	if err != nil {
		return err
	}
	if b.retired, err = b.Table(ctx, "retired"); err != nil {
		return err
	}
	var made counts
	if err := b.View(ctx, func(tx *store.Tx) (err error) { made, err = b.audit(tx); return err }); err != nil {
		return err
	}
	if err := say(message{Audited: &made}); err != nil {
		return err
	}

	failed := make(chan error)
	every := func(interval time.Duration, job func() error) {
		go func() {
			for range time.Tick(interval) {
				if err := job(); err != nil {
					failed <- err
				}
			}
		}()
	}
	for teller := range made {
		every(6*time.Millisecond, func() error { return b.payNext(ctx, teller, &made[teller]) })
	}
	every(50*time.Millisecond, func() error { return unlessFull(b.Update(ctx, b.retire)) })
	every(250*time.Millisecond, func() error { return b.backUp(ctx) })
	every(20*time.Millisecond, b.report)
	every(time.Millisecond, b.obey)
	return <-failed
}

// underRaceDetector reports whether the process has shadow memory, which no cap has room for.
func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func unlessFull(err error) error {
	if errors.Is(err, store.ErrFull) && !errors.Is(err, store.ErrUnknownOutcome) {
		return nil
	}
	return err
}

func (b *soakBank) payNext(ctx context.Context, teller int, made *int) error {
	id := fmt.Sprintf("%d/%d", teller, *made+1)
	err := b.pay(ctx, id, transfer{From: rand.N(accounts), To: rand.N(accounts), Amount: 1 + rand.N(amountMax)})
	if errors.Is(err, errNoFunds) {
		return nil
	} else if err != nil {
		return unlessFull(err)
	}
	*made++
	return say(message{Ack: id})
}

func (b *soakBank) readSummary(tx *store.Tx) (s summary, _ error) {
	value, err := tx.Get(b.retired, summaryKey)
	if errors.Is(err, store.ErrNotFound) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	err = json.Unmarshal(value, &s)
	return s, err
}

// retire moves receipts from the queue into the summary.
func (b *soakBank) retire(tx *store.Tx) error {
	s, err := b.readSummary(tx)
	if err != nil {
		return err
	}
	for range 200 {
		receipt, err := tx.Dequeue(b.receipts)
		if errors.Is(err, store.ErrEmpty) {
			break
		} else if err != nil {
			return err
		}
		if err := s.add(receipt); err != nil {
			return err
		}
	}
	value, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return tx.Set(b.retired, summaryKey, value)
}

// audit checks every account against the receipts, retired or not, and counts those.
func (b *soakBank) audit(tx *store.Tx) (counts, error) {
	s, err := b.readSummary(tx)
	if err != nil {
		return counts{}, err
	}
	for receipt, err := range tx.Browse(b.receipts) {
		if err == nil {
			err = s.add(receipt)
		}
		if err != nil {
			return counts{}, err
		}
	}
	for account, moved := range s.Moved {
		balance, err := parseBalance(tx.Get(b.balances, key(account)))
		if err != nil {
			return counts{}, err
		}
		if want := openingBalance + moved; balance != want {
			return counts{}, fmt.Errorf("account %d holds %d, and its receipts make it %d", account, balance, want)
		}
	}
	return s.Counts, nil
}

// backUp lets the archives before the backup expire.
func (b *soakBank) backUp(ctx context.Context) error {
	_, err := b.Backup(ctx)
	if err == nil {
		b.backups.Add(1)
	} else if errors.Is(err, syscall.EIO) || vfs.IsFull(err) {
		return nil
	}
	return unlessFull(err)
}

func (b *soakBank) report() error {
	stats, health := b.Log().Stats(), b.Log().Health()
	return say(message{Status: &status{
		Fault: fault(b.disk.fault.Load()), Refused: b.disk.refused.Load(), Backups: b.backups.Load(),
		Offloads: stats.Archives, Copies: stats.Copies, Catalogue: health.Archives, OffloadFailure: health.OffloadFailure,
	}})
}

// obey takes the next fault from the parent, and fails once that is gone.
func (b *soakBank) obey() error {
	var order [1]byte
	_, err := os.Stdin.Read(order[:])
	b.disk.fault.Store(int32(order[0]))
	return err
}
