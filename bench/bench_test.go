package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execute(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := newCommand(mib)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	cmd.SetArgs(append([]string{"--out=", "--rounds=1", "--time=2ms", "--churn=50ms", "--pg-bin="}, args...))
	err := cmd.ExecuteContext(ctx)
	return out.String(), err
}

func testSite(t *testing.T) site {
	return site{config{dataSetBytes: mib, turn: 20 * time.Millisecond}, t.TempDir(), newNoise(mib)}
}

func assertEmpty(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestEverySuiteRunsAndCleansUp(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	text, err := execute(t.Context(), dir, "--out", out, "--cpuprofile", out+".prof")
	require.NoError(t, err)
	assert.Contains(t, text, "geometric mean of 10 cells")
	assert.Contains(t, text, "skipping pg_waldump")
	assertEmpty(t, dir)
	assert.FileExists(t, out+".prof")

	data, err := os.ReadFile(out + ".json")
	require.NoError(t, err)
	var rep report
	require.NoError(t, json.Unmarshal(data, &rep))
	require.Len(t, rep.Suites, len(suites))
	for i, s := range rep.Suites {
		assert.Equal(t, suites[i].judge != nil || suites[i].examine != nil, len(s.Verdicts) > 0, s.Name)
		require.Len(t, s.Cells, len(suites[i].cells))
		for _, c := range s.Cells {
			assert.Len(t, c.Entries, len(slices.DeleteFunc(suites[i].field(c.cell), func(k contender) bool { return k.name == waldumpName })))
			for _, e := range c.Entries {
				assert.Positive(t, e.Median.Rate, "%s %s %s", s.Name, c, e.Name)
				assert.LessOrEqual(t, e.Median.P50, e.Median.P99)
				assert.Equal(t, e.Name == reclogName, e.Ratio == nil)
			}
		}
	}
	chart, err := os.ReadFile(out + ".svg")
	require.NoError(t, err)
	assert.Contains(t, string(chart), "64x4KiB")
}

func TestFlagsNarrowTheRun(t *testing.T) {
	text, err := execute(t.Context(), t.TempDir(), "--cells=9x1KiB,1x77", "--contenders=reclog,tidwall")
	require.NoError(t, err)
	assert.Regexp(t, `commit +9x1KiB against tidwall`, text)
	assert.Regexp(t, `single +1x77 against tidwall`, text)
	assert.NotContains(t, text, pebbleName)
}

func TestRestartIsJudgedAgainstReadOnlyPebbleAlone(t *testing.T) {
	text, err := execute(t.Context(), t.TempDir(), "--suites=store-restart", "--rounds=2")
	require.NoError(t, err)
	assert.Regexp(t, `pebble-writable .*\dx`, text)
	assert.Regexp(t, `1x128 against pebble +[\d.]+x +ceiling [\d.]+x +at least 2x`, text)

	text, err = execute(t.Context(), t.TempDir(), "--suites=store-restart", "--contenders=reclog,pebble-writable")
	require.NoError(t, err)
	assert.Contains(t, text, "targets: 0 met, 0 missed")
}

func TestInterruptCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(200*time.Millisecond, cancel).Stop()
	dir := t.TempDir()
	_, err := execute(ctx, dir, "--time=1h")
	require.ErrorIs(t, err, context.Canceled)
	assertEmpty(t, dir)
}

func TestBadInputIsNamed(t *testing.T) {
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"name one directory":          {},
		"a directory that exists":     {filepath.Join(dir, "missing")},
		"--rounds is 0":               {dir, "--rounds=0"},
		"--print-gib is 0":            {dir, "--print-gib=0"},
		"folder of PostgreSQL's":      {dir, "--pg-bin", dir},
		"--churn is 0s":               {dir, "--churn=0"},
		"--time is 0s":                {dir, "--time=0"},
		`--suites has "comit"`:        {dir, "--suites=comit"},
		`--contenders has "rocks"`:    {dir, "--contenders=rocks"},
		"1 to 100000 writers":         {dir, "--cells=0x128"},
		"a size of 1 to 16MiB":        {dir, "--cells=8x1GiB"},
		"a pause above 0":             {dir, "--cells=8x128+soon"},
		"8x128 suits none":            {dir, "--cells=8x128", "--suites=scan"},
		"none of the contenders etcd": {dir, "--contenders=etcd", "--suites=scan"},
	} {
		_, err := execute(t.Context(), args...)
		require.ErrorContains(t, err, want)
	}
	assertEmpty(t, dir)
}

func TestCellsReadAsTheyPrint(t *testing.T) {
	for _, s := range suites {
		for _, want := range s.cells {
			got, err := parseCell(want.String())
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestDeviceWritesAsMuchAsReclog(t *testing.T) {
	s := testSite(t)
	require.NoError(t, s.withRing(s.logOptions(), func(r *ring) error {
		require.NoError(t, r.fill(t.Context(), 1, 1))
		for _, size := range []int{128, 4042, 4043, 4 * kib, 64 * kib} {
			before := r.Bounds().Durable
			require.NoError(t, r.fill(t.Context(), 1, size))
			assert.EqualValues(t, paddedBytes(1, size), r.Bounds().Durable-before, "%d bytes", size)
		}
		return nil
	}))
}

func TestPebbleStaysOnRecycledFiles(t *testing.T) {
	e, err := pebbleCommits.open(t.Context(), testSite(t), cell{})
	require.NoError(t, err)
	for range 3 {
		_, err = e.turn(t.Context(), cell{Writers: 16, Bytes: 64 * kib})
		require.NoError(t, err)
		assert.True(t, e.(*pebbleLog).recycled.Load())
	}
	require.NoError(t, e.Close())
}

func TestBatcherAcknowledgesOnlyWhatItWrote(t *testing.T) {
	var written [64]atomic.Bool
	groups, failure := 0, errors.New("disk failed")
	b := &batcher[[]byte]{write: func(records [][]byte) error {
		time.Sleep(5 * time.Millisecond)
		groups++
		for _, data := range records {
			assert.False(t, written[data[0]].Swap(true))
		}
		return failure
	}}
	var wg sync.WaitGroup
	for i := range written {
		wg.Go(func() {
			assert.ErrorIs(t, b.commit(i, []byte{byte(i)}), failure)
			assert.True(t, written[i].Load())
		})
	}
	wg.Wait()
	assert.Less(t, groups, len(written))
}

func TestUncompressedArchivesFailTheRun(t *testing.T) {
	e, err := offloading(true)(t.Context(), testSite(t), cell{})
	require.NoError(t, err)
	_, err = e.turn(t.Context(), cell{Writers: 1, Bytes: kib}) // of random bytes
	require.ErrorContains(t, err, "not compressed")
	require.NoError(t, e.Close())
}
