// Package cmd_test runs the scripts in testdata against the built commands.
package cmd_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/rogpeppe/go-internal/testscript"
)

// bin has the commands.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "reclog"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if out, err := exec.Command("go", "build", "-o", bin, "./...").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	m.Run()
}

func TestScripts(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the scripts need a Unix shell")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			serveS3(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"flip": flip, "exits": exits, "units": units, "shop": shop, "running": running, "raftnode": raftNode,
		},
	})
}

// serveS3 gives a script an S3 server, and settings that let the commands contact nothing else. While the
// script has a file named s3-refuses or s3-hangs, uploads do that.
func serveS3(env *testscript.Env) {
	backend := gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true)).Server()
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(env.WorkDir, name))
		return err == nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut && has("s3-refuses"):
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPut && has("s3-hangs"):
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	env.Defer(server.Close)
	env.Vars = append(env.Vars, "AWS_ENDPOINT_URL="+server.URL, "AWS_ACCESS_KEY_ID=hush-key", "AWS_SECRET_ACCESS_KEY=hush-secret",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

// flip FILE OFFSET inverts one bit.
func flip(ts *testscript.TestScript, _ bool, args []string) {
	offset, err := strconv.ParseInt(args[1], 0, 64)
	ts.Check(err)
	data := []byte(ts.ReadFile(args[0]))
	data[offset] ^= 1
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || !strings.HasSuffix(err.Error(), "exit status "+args[0]) {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
