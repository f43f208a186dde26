package s3

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

const (
	// endpointVariable names a real server on loopback, which takes these credentials. ".ci/run s3" starts one.
	endpointVariable = "RECLOG_TEST_S3_ENDPOINT"
	accessKey        = "reclog-test-key"
	secretKey        = "reclog-test-secret"

	bucketName = "reclog-test"
)

// TestMain hides the user's AWS settings, so that the client contacts nothing but the test's own server.
func TestMain(m *testing.M) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// A server is a loopback front to an S3 server, through which a test watches requests and spoils them.
type server struct {
	endpoint string
	prefix   string
	backend  http.Handler
	filter   atomic.Pointer[http.HandlerFunc]
}

// onEachServer runs a test on the fake, and on the real server if there is one.
func onEachServer(t *testing.T, test func(*testing.T, *server)) {
	t.Run("fake", func(t *testing.T) { test(t, newServer(t, fake())) })
	t.Run("real", func(t *testing.T) {
		if os.Getenv(endpointVariable) == "" {
			t.Skip(endpointVariable + " is not set")
		}
		target, err := url.Parse(os.Getenv(endpointVariable))
		require.NoError(t, err)
		require.True(t, net.ParseIP(target.Hostname()).IsLoopback(), "%s must name a loopback address", endpointVariable)
		test(t, newServer(t, httputil.NewSingleHostReverseProxy(target)))
	})
}

// fake adds to gofakes3 the condition on completing a multipart upload, which it ignores.
func fake() http.Handler {
	store := s3mem.New()
	backend := gofakes3.New(store).Server()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if completes(r) && r.Header.Get("If-None-Match") == "*" {
			if _, err := store.HeadObject(bucketName, strings.TrimPrefix(r.URL.Path, "/"+bucketName+"/")); err == nil {
				refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed")
				return
			}
		}
		backend.ServeHTTP(w, r)
	})
}

func newServer(t *testing.T, backend http.Handler) *server {
	s := &server{prefix: rand.Text(), backend: backend}
	s.intercept(backend.ServeHTTP)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.filter.Load())(w, r) }))
	t.Cleanup(front.Close)
	s.endpoint = front.URL
	if _, err := s.open(t, "").client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucketName)}); !hasStatus(err, http.StatusConflict) {
		require.NoError(t, err)
	}
	return s
}

func (s *server) url(folder string) string {
	return "s3://" + path.Join(bucketName, s.prefix, folder) + "?endpoint=" + s.endpoint
}

// open returns a destination that retries as any does, but without the pauses.
func (s *server) open(t *testing.T, folder string) *bucket {
	dest, err := Open(t.Context(), s.url(folder))
	require.NoError(t, err)
	b := dest.(*bucket)
	b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Retryer = retry.AddWithMaxBackoffDelay(o.Retryer, time.Millisecond) })
	return b
}

func (s *server) intercept(filter http.HandlerFunc) { s.filter.Store(&filter) }

// spoil hands the first request that matches to bad, and counts those that match.
func (s *server) spoil(matches func(*http.Request) bool, bad http.HandlerFunc) *atomic.Int32 {
	count := new(atomic.Int32)
	s.intercept(func(w http.ResponseWriter, r *http.Request) {
		if matches(r) && count.Add(1) == 1 {
			bad(w, r)
		} else {
			s.backend.ServeHTTP(w, r)
		}
	})
	return count
}

// loseReply carries out a request, and then drops the connection.
func (s *server) loseReply(_ http.ResponseWriter, r *http.Request) {
	s.backend.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func refusal(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { refuse(w, r, status, code) }
}

func uploads(r *http.Request) bool { return r.Method == http.MethodPut }

func downloads(r *http.Request) bool { return r.Method == http.MethodGet }

func completes(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}
