package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/archive/archivetest"
)

var small, large = archivetest.Content(1000), archivetest.Content(partBytes + 1000)

func put(t *testing.T, b *bucket, data []byte) error {
	return b.Put(t.Context(), "a", bytes.NewReader(data))
}

func requireStored(t *testing.T, b *bucket, want []byte) {
	t.Helper()
	o, err := b.Open(t.Context(), "a")
	require.NoError(t, err)
	defer o.Close()
	got := make([]byte, o.Size())
	require.NoError(t, o.ReadAt(t.Context(), got, 0))
	require.True(t, bytes.Equal(want, got), "the object is not what was put")
}

func TestContract(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		archivetest.Run(t, func(t *testing.T) archive.Destination { return s.open(t, rand.Text()) })
	})
}

func TestPassingTroubleIsRetried(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		for name, c := range map[string]struct {
			data    []byte
			matches func(*http.Request) bool
			bad     http.HandlerFunc
		}{
			"a conflict":                 {small, uploads, refusal(http.StatusConflict, "ConditionalRequestConflict")},
			"a throttled part":           {large, uploads, refusal(http.StatusServiceUnavailable, "SlowDown")},
			"a part's lost reply":        {large, uploads, s.loseReply},
			"an error in a reply of 200": {large, completes, refusal(http.StatusOK, "InternalError")},
			"a download that breaks off": {small, downloads, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "1000")
				_, _ = w.Write(small[:10])
			}},
		} {
			t.Run(name, func(t *testing.T) {
				b := s.open(t, rand.Text())
				attempts := s.spoil(c.matches, c.bad)
				require.NoError(t, put(t, b, c.data))
				requireStored(t, b, c.data)
				assert.Greater(t, attempts.Load(), int32(1))
			})
		}
	})
}

func TestLostReplyLeavesTheObjectWhole(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		b := s.open(t, "small")
		s.spoil(uploads, s.loseReply)
		assert.ErrorIs(t, put(t, b, small), fs.ErrExist)
		requireStored(t, b, small)

		// Servers differ in how they answer when asked to complete an upload again.
		b = s.open(t, "large")
		s.spoil(completes, s.loseReply)
		assert.NotErrorIs(t, put(t, b, large), fs.ErrNotExist)
		assert.ErrorIs(t, put(t, b, large), fs.ErrExist)
		requireStored(t, b, large)
	})
}

func TestFailedMultipartUploadIsAborted(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		b := s.open(t, "")
		requireAborted := func(err error) {
			t.Helper()
			require.Error(t, err)
			require.NotErrorIs(t, err, fs.ErrExist)
			open, err := b.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &b.prefix})
			require.NoError(t, err)
			require.Empty(t, open.Uploads)
		}
		s.spoil(uploads, refusal(http.StatusForbidden, "AccessDenied"))
		requireAborted(put(t, b, large))

		ctx, cancel := context.WithCancel(t.Context())
		s.spoil(uploads, func(http.ResponseWriter, *http.Request) { cancel() })
		requireAborted(b.Put(ctx, "a", bytes.NewReader(large)))

		s.spoil(completes, refusal(http.StatusConflict, "ConditionalRequestConflict"))
		requireAborted(put(t, b, large))

		require.NoError(t, put(t, b, large))
		requireStored(t, b, large)
	})
}

func TestPutHoldsOnePartInMemory(t *testing.T) {
	s := newServer(t, fake())
	b := s.open(t, "")
	sizes := make(chan int64, 10)
	s.intercept(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case uploads(r):
			n, _ := io.Copy(io.Discard, r.Body)
			sizes <- n
		case completes(r):
			fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
		default:
			s.backend.ServeHTTP(w, r)
		}
	})
	content := io.MultiReader(bytes.NewReader(large), bytes.NewReader(large), bytes.NewReader(large))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, b.Put(t.Context(), "a", content))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(partBytes*3/2))
	require.Len(t, sizes, 4)
	assert.Equal(t, []int64{partBytes, partBytes, partBytes, 3000}, []int64{<-sizes, <-sizes, <-sizes, <-sizes})
}

func TestListFollowsPagesAndKeepsToItsPrefix(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		b := s.open(t, "log")
		require.NoError(t, put(t, s.open(t, "log/below"), small))
		require.NoError(t, put(t, s.open(t, "log2"), small))
		want := make([]archive.Info, 1001)
		var writers sync.WaitGroup
		for first := range 4 {
			writers.Go(func() {
				for i := first; i < len(want); i += 4 {
					want[i].Name = fmt.Sprintf("%04d", i)
					_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.name, Key: b.key(want[i].Name)})
					assert.NoError(t, err)
				}
			})
		}
		writers.Wait()
		pages := s.spoil(downloads, s.backend.ServeHTTP)
		got, err := b.List(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Greater(t, pages.Load(), int32(1))
	})
}

func TestRefusalIsNotTakenForAbsence(t *testing.T) {
	s := newServer(t, fake())
	s.intercept(refusal(http.StatusForbidden, "AccessDenied"))
	_, err := s.open(t, "").Open(t.Context(), "a")
	require.ErrorContains(t, err, "open s3://"+bucketName+"/"+s.prefix+"/a")
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	assert.NotContains(t, err.Error(), accessKey)
	assert.NotContains(t, err.Error(), secretKey)
}

func TestURLOverridesTheEnvironment(t *testing.T) {
	requests := make(chan *http.Request, 10)
	front := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r }))
	defer front.Close()
	t.Setenv("AWS_ENDPOINT_URL", front.URL+"/environment")
	t.Setenv("AWS_REGION", "eu-west-2")
	for url, want := range map[string]struct{ path, region string }{
		"s3://logs": {"/environment/logs/a", "eu-west-2"},
		"s3://logs/x/y/?region=ap-south-1&endpoint=" + front.URL: {"/logs/x/y/a", "ap-south-1"},
	} {
		dest, err := Open(t.Context(), url)
		require.NoError(t, err)
		require.Empty(t, requests, "Open makes no request")
		require.NoError(t, dest.Delete(t.Context(), "a"))
		r := <-requests
		assert.Equal(t, want.path, r.URL.Path)
		assert.Contains(t, r.Header.Get("Authorization"), "/"+want.region+"/s3/")
	}
}
