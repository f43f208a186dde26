package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const waldumpName = "pg_waldump"

// findPostgres returns the folder of PostgreSQL's programs, or "".
func findPostgres() string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + waldumpName); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	if found, err := exec.LookPath(waldumpName); err == nil {
		return filepath.Dir(found)
	}
	return ""
}

// waldump times pg_waldump, with these flags, on as many records as logprint is given, of the same size.
func waldump(flags ...string) contender {
	return contender{name: waldumpName, open: func(ctx context.Context, s site, c cell) (engine, error) {
		dir, err := s.shared("wal", func(s site) error { return s.makeWAL(ctx, c) })
		if err != nil {
			return nil, err
		}
		span, err := os.ReadFile(filepath.Join(dir, "span"))
		if err != nil {
			return nil, err
		}
		start, end, _ := strings.Cut(string(span), " ")
		dump := program{filepath.Join(s.pgBin, waldumpName), "--path", filepath.Join(dir, "pg_wal"), "--start", start, "--end", end}
		return dump.with(flags...).engine(ctx, s.printedRecords(c), len(flags) == 0)
	}}
}

var lsnReply = regexp.MustCompile(`= "([0-9A-F]+/[0-9A-F]+)"`)

// makeWAL leaves a cluster's pg_wal in the site, and in the file span the LSNs between which are its inserts. The
// server runs in single-user mode, so it listens on nothing.
func (s site) makeWAL(ctx context.Context, c cell) (err error) {
	const insertOverheadBytes = 56
	cluster, err := os.MkdirTemp(s.dir, "reclog-bench-pg-") // beside the run's folder, which only its owner may enter
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cluster)) }()
	run := func(input, name string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, filepath.Join(s.pgBin, name), args...)
		cmd.Dir, cmd.Stdin = cluster, strings.NewReader(input)
		if err := dropRoot(cmd); err != nil {
			return nil, err
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s: %w; --pg-bin= runs without PostgreSQL\n%s", name, err, out)
		}
		return out, err
	}
	if _, err := run("", "initdb", "--no-sync", "--auth=reject", "--no-locale", "--username=bench", "--pgdata=."); err != nil {
		return err
	}
	const lsn = "SELECT pg_current_wal_insert_lsn()\n"
	insert := fmt.Sprintf("INSERT INTO t SELECT repeat('x', %d) FROM generate_series(1, %d)\n",
		c.Bytes+recordHeaderBytes-insertOverheadBytes, s.printedRecords(c))
	out, err := run("CREATE TABLE t (v text)\n"+lsn+insert+lsn,
		"postgres", "--single", "-D", ".", "-c", "exit_on_error=on", "-c", "wal_keep_size=4GB", "-c", "max_wal_size=4GB", "postgres")
	if err != nil {
		return err
	}
	lsns := lsnReply.FindAllSubmatch(out, -1)
	if len(lsns) != 2 {
		return fmt.Errorf("postgres did not give two LSNs:\n%s", out)
	}
	return errors.Join(os.Rename(filepath.Join(cluster, "pg_wal"), filepath.Join(s.path, "pg_wal")),
		os.WriteFile(filepath.Join(s.path, "span"), fmt.Appendf(nil, "%s %s", lsns[0][1], lsns[1][1]), 0o600))
}
