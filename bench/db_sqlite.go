package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	_ "modernc.org/sqlite" // the driver
)

// An sqliteKV has one connection that writes, behind a batcher, and a pool that reads.
type sqliteKV struct {
	writer, readers                           *sql.DB
	begin, commit, rollback, read, put, erase *sql.Stmt // the writer's
	point, span                               *sql.Stmt // the readers'
	batcher                                   batcher[func(kvTxn) error]
}

func openSQLite(_ context.Context, s site) (_ kv, err error) {
	name := fmt.Sprintf("%s?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=fullfsync(1)&_pragma=cache_size(-%d)", filepath.Join(s.path, "sqlite"), s.poolBytes()/kib)
	q := new(sqliteKV)
	q.batcher.write = q.write
	if q.writer, err = sql.Open("sqlite", name); err != nil {
		return nil, err
	}
	if q.readers, err = sql.Open("sqlite", name); err != nil {
		return nil, errors.Join(err, q.writer.Close())
	}
	q.writer.SetMaxOpenConns(1) // so that BEGIN and COMMIT, prepared once, reach the same connection
	q.readers.SetMaxOpenConns(runtime.GOMAXPROCS(0))
	q.readers.SetMaxIdleConns(runtime.GOMAXPROCS(0))

	_, err = q.writer.Exec("CREATE TABLE kv (k INTEGER PRIMARY KEY, v BLOB)")
	prepare := func(db *sql.DB, query string) (stmt *sql.Stmt) {
		if err == nil {
			stmt, err = db.Prepare(query)
		}
		return stmt
	}
	const selectOne = "SELECT v FROM kv WHERE k = ?"
	q.begin, q.commit = prepare(q.writer, "BEGIN IMMEDIATE"), prepare(q.writer, "COMMIT")
	q.rollback, q.read = prepare(q.writer, "ROLLBACK"), prepare(q.writer, selectOne)
	q.put = prepare(q.writer, "INSERT INTO kv VALUES (?, ?) ON CONFLICT DO UPDATE SET v = excluded.v")
	q.erase = prepare(q.writer, "DELETE FROM kv WHERE k = ?")
	q.point, q.span = prepare(q.readers, selectOne), prepare(q.readers, "SELECT v FROM kv WHERE k >= ? LIMIT ?")
	if err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

func (q *sqliteKV) Close() error { return errors.Join(q.readers.Close(), q.writer.Close()) }
func (q *sqliteKV) tune(int)     {}

// settle leaves the log file its size, since SQLite syncs faster over written space.
func (q *sqliteKV) settle() error {
	_, err := q.writer.Exec("PRAGMA wal_checkpoint(RESTART)")
	return err
}

func (q *sqliteKV) get(key uint64) (int, error) {
	var value []byte
	err := q.point.QueryRow(key).Scan(&value)
	return len(value), err
}

func (q *sqliteKV) scan(from uint64, n int) (length int, _ error) {
	rows, err := q.span.Query(from, n)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var value sql.RawBytes
	for err == nil && rows.Next() {
		err = rows.Scan(&value)
		length += len(value)
	}
	return length, errors.Join(err, rows.Err())
}

func (q *sqliteKV) transact(f func(kvTxn) error) error { return q.batcher.commit(0, f) }

func (q *sqliteKV) write(group []func(kvTxn) error) error {
	if err := execStmt(q.begin); err != nil {
		return err
	}
	if err := runAll(q, group); err != nil {
		return errors.Join(err, execStmt(q.rollback))
	}
	return execStmt(q.commit)
}

func (q *sqliteKV) getForUpdate(key uint64) (value []byte, err error) {
	err = q.read.QueryRow(key).Scan(&value)
	return value, err
}

func (q *sqliteKV) set(key uint64, value []byte) error { return execStmt(q.put, key, value) }

func (q *sqliteKV) take(key uint64) ([]byte, error) {
	value, err := q.getForUpdate(key)
	return value, errors.Join(err, execStmt(q.erase, key))
}

func execStmt(stmt *sql.Stmt, args ...any) error {
	_, err := stmt.Exec(args...)
	return err
}
