package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddressesAreReadInEachForm(t *testing.T) {
	got, err := Addresses("a(1), b:2,c, ::1 (3),[::1]:4")
	require.NoError(t, err)
	assert.Equal(t, []string{"a:1", "b:2", "c:1414", "[::1]:3", "[::1]:4"}, got)
	for _, bad := range []string{"", "a,", ":1", "a:0", "a(65536)", "a:http", "a b", "a(1"} {
		_, err := Addresses(bad)
		require.ErrorContains(t, err, "want host(port)", bad)
	}
}

func FuzzAddresses(f *testing.F) {
	f.Add("a(1), b:2,c,[::1]:4")
	f.Fuzz(func(t *testing.T, list string) {
		addresses, _ := Addresses(list)
		for _, address := range addresses {
			again, err := Addresses(address)
			require.NoError(t, err)
			require.Equal(t, []string{address}, again)
		}
	})
}

func TestOnlyLoopbackDoesWithoutTLS(t *testing.T) {
	plain := Dialer{}.tcp()
	for _, address := range []string{"127.0.0.1:1", "127.8.8.8:1", "[::1]:1", "[::ffff:127.0.0.1]:1"} {
		require.NoError(t, plain.Control("tcp", address, nil))
	}
	for _, address := range []string{"0.0.0.0:1", "[::]:1", ":1", "192.0.2.1:1", "[2001:db8::1]:1", "localhost:1"} {
		require.ErrorIs(t, plain.Control("tcp", address, nil), ErrNeedsTLS, address)
	}
	assert.Nil(t, Dialer{TLS: new(tls.Config)}.tcp().Control)
}

func TestTLSThatVerifiesTooLittleIsRefused(t *testing.T) {
	own, authority := make([]tls.Certificate, 1), x509.NewCertPool()
	require.NoError(t, CheckTLS(&tls.Config{Certificates: own, RootCAs: authority}))
	for _, config := range []*tls.Config{
		{Certificates: own},
		{RootCAs: authority},
		{Certificates: own, RootCAs: authority, InsecureSkipVerify: true},
		{Certificates: own, RootCAs: authority, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return new(tls.Config), nil }},
	} {
		require.ErrorContains(t, CheckTLS(config), "option TLS")
	}
}

func TestAddressesAreTriedInTurn(t *testing.T) {
	d := Dialer{Dial: func(_ context.Context, address string) (net.Conn, error) {
		if address == "up:1" {
			return recording{}, nil
		}
		return nil, errors.New(address)
	}}
	_, err := d.Connect(t.Context(), "down(1),up(1)")
	require.NoError(t, err)
	_, err = d.Connect(t.Context(), "down(1),down(2)")
	require.EqualError(t, err, "down:1\ndown:2")
}
