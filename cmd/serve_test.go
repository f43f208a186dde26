//go:build unix

package cmd_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A served is a reclog serve process.
type served struct {
	*testing.T
	dir, address string
	cmd          *exec.Cmd
	stdout       *bufio.Reader
	stderr       strings.Builder
}

func serve(t *testing.T, dir string, flags ...string) *served {
	s := &served{T: t, dir: dir}
	s.cmd = exec.CommandContext(t.Context(), filepath.Join(bin, "reclog"), append([]string{"serve", dir, "--listen", "127.0.0.1:0"}, flags...)...)
	s.cmd.Stderr = &s.stderr
	stdout, err := s.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.cmd.Start())
	t.Cleanup(func() { _ = s.cmd.Wait() })
	s.stdout = bufio.NewReader(stdout)
	s.address = s.lastWord()
	return s
}

func (s *served) lastWord() string {
	line, err := s.stdout.ReadString('\n')
	if err != nil {
		s.Fatal(s.cmd.Wait(), s.stderr.String())
	}
	return line[strings.LastIndex(line, " ")+1 : len(line)-1]
}

func (s *served) end(signal syscall.Signal) error {
	require.NoError(s, s.cmd.Process.Signal(signal))
	return s.cmd.Wait()
}

func (s *served) try(stdin, command string, args ...string) (string, error) {
	cmd := exec.CommandContext(s.Context(), filepath.Join(bin, "reclog"), append([]string{command, s.dir}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *served) run(stdin, command string, args ...string) string {
	s.Helper()
	out, err := s.try(stdin, command, args...)
	require.NoError(s, err, out)
	return out
}

// await repeats a DISPLAY until it finds something.
func (s *served) await(display string) {
	s.Helper()
	for began := time.Now(); !strings.Contains(s.run(display, "mqsc"), "CSQM201I"); {
		require.Less(s, time.Since(began), 20*time.Second, display)
	}
}

func connect(shop, depot *served, senderHas, receiverHas string) {
	depot.run("DEF QL(ORDERS)\nDEF CHL(C) CHLTYPE(RCVR) "+receiverHas, "mqsc")
	shop.run(fmt.Sprintf("DEF QL(DEPOT) USAGE(XMITQ)\nDEF QR(ORDERS) RNAME(ORDERS) RQMNAME(DEPOT)\n"+
		"DEF CHL(C) CHLTYPE(SDR) XMITQ(DEPOT) CONNAME('%s') %s", depot.address, senderHas), "mqsc")
}

func TestServeDeliversOnceThroughKillsOfEachEnd(t *testing.T) {
	t.Parallel()
	const count = 40_000
	shop, depot := serve(t, t.TempDir(), "--name", "SHOP"), serve(t, t.TempDir(), "--name", "DEPOT")
	connect(shop, depot, "BATCHSZ(1) SHORTTMR(1)", "") // slow enough for every kill to fall in mid-transfer
	var orders strings.Builder
	for n := range count {
		fmt.Fprintln(&orders, "order", n)
	}
	shop.run(orders.String(), "put", "ORDERS")

	var got string
	for kill := range 4 {
		depot.await("DIS QL(ORDERS) WHERE(CURDEPTH GT 10)")
		if kill%2 == 0 {
			require.Error(t, shop.end(syscall.SIGKILL))
			got += depot.run("", "get", "ORDERS")
			shop = serve(t, shop.dir)
		} else {
			require.Error(t, depot.end(syscall.SIGKILL))
			got += depot.run("", "get", "ORDERS")
			depot = serve(t, depot.dir)
			shop.run(fmt.Sprintf("STOP CHL(C)\nALT CHL(C) CONNAME('%s')\nSTA CHL(C)", depot.address), "mqsc")
		}
		require.Less(t, len(got), orders.Len(), "the transfer was over before the kill")
	}
	shop.run("STOP CHL(C)\nALT CHL(C) BATCHSZ(50)\nSTA CHL(C)", "mqsc")
	shop.await(fmt.Sprintf("DIS CHS(C) WHERE(LSTSEQNO EQ %d)", count))
	got += depot.run("", "get", "ORDERS")
	if got != orders.String() {
		t.Errorf("got %d lines, which are not the %d that were put, in order", strings.Count(got, "\n"), count)
	}
	assert.Contains(t, shop.run("DIS QL(DEPOT) CURDEPTH", "mqsc"), "CURDEPTH(0)")

	assert.NoError(t, shop.end(syscall.SIGTERM))
	assert.NoError(t, depot.end(syscall.SIGINT))
	assert.Contains(t, shop.stderr.String(), "CSQX500I")
	assert.NoFileExists(t, filepath.Join(shop.dir, "admin", "socket"))
}

// tlsFlags writes a certificate for loopback, with its key, and the authority that signed it.
func tlsFlags(t *testing.T, authority ed25519.PrivateKey, name string) []string {
	write := func(kind string, der []byte, err error) string {
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	until := time.Now().Add(time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "CA"}, NotAfter: until, IsCA: true, BasicConstraintsValid: true}
	own := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	rootDER, rootErr := x509.CreateCertificate(rand.Reader, root, root, authority.Public(), authority)
	ownDER, ownErr := x509.CreateCertificate(rand.Reader, own, root, public, authority)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return []string{
		"--name", name, "--tls-ca", write("CERTIFICATE", rootDER, rootErr),
		"--tls-cert", write("CERTIFICATE", ownDER, ownErr), "--tls-key", write("PRIVATE KEY", keyDER, keyErr),
	}
}

func TestServeWithTLSAndMetrics(t *testing.T) {
	t.Parallel()
	_, authority, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	shop := serve(t, t.TempDir(), append(tlsFlags(t, authority, "SHOP"), "--metrics", ":0")...)
	depot := serve(t, t.TempDir(), tlsFlags(t, authority, "DEPOT")...)
	connect(shop, depot, "", "SSLPEER('CN=OTHER')")
	out, err := shop.try("PING CHL(C)", "mqsc")
	assert.Error(t, err)
	assert.Contains(t, out, "SSLPEER")

	depot.run("ALT CHL(C) SSLPEER('CN=OTHER,CN=SHOP')", "mqsc")
	shop.run("one\ntwo\n", "put", "ORDERS")
	shop.await("DIS CHS(C) WHERE(LSTSEQNO EQ 2)")
	assert.Equal(t, "one\ntwo\n", depot.run("", "get", "ORDERS"))

	response, err := http.Get(shop.lastWord())
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for _, line := range []string{
		`reclog_channel_instances{channel="C",state="RUNNING"} 1`, `reclog_channel_messages_total{channel="C"} 2`, `reclog_channel_bytes_total{channel="C"} 6`,
		`reclog_channel_in_doubt{channel="C"} 0`, `reclog_channels_active 1`, `reclog_channels_current_max 200`, `reclog_queue_depth{queue="DEPOT"} 0`,
	} {
		assert.Contains(t, string(metrics), line+"\n")
	}
}
