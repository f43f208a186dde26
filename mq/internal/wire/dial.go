package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// defaultPort is MQ's.
const defaultPort = "1414"

var connName = regexp.MustCompile(`^([\w.:%-]+) *\( *(\d+) *\)$`)

// Addresses parses a list, separated by commas, of host(port), host:port or host.
func Addresses(list string) (addresses []string, _ error) {
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		host, port, err := net.SplitHostPort(address)
		if m := connName.FindStringSubmatch(address); m != nil {
			host, port = m[1], m[2]
		} else if err != nil {
			host, port = address, defaultPort
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !connName.MatchString(host+"(1)") {
			return nil, fmt.Errorf("mq: address %.300q; want host(port) or host:port", address)
		}
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	return addresses, nil
}

// ErrNeedsTLS means that an address is beyond this machine, and that there is no TLS to protect it.
var ErrNeedsTLS = errors.New("mq: only loopback addresses can be used without mutual TLS")

// CheckLoopback returns ErrNeedsTLS unless an IP address and port are on loopback.
func CheckLoopback(address string) error {
	if a, err := netip.ParseAddrPort(address); err != nil || !a.Addr().IsLoopback() {
		return fmt.Errorf("%w, and %s is not one", ErrNeedsTLS, address)
	}
	return nil
}

// CheckTLS refuses a configuration, unless it is nil, with which either end could go unverified.
func CheckTLS(config *tls.Config) error {
	switch {
	case config == nil:
		return nil
	case config.InsecureSkipVerify || config.GetConfigForClient != nil:
		return errors.New("mq: option TLS has InsecureSkipVerify or GetConfigForClient; want neither")
	case len(config.Certificates) == 0 && config.GetCertificate == nil && config.GetClientCertificate == nil, config.RootCAs == nil:
		return errors.New("mq: option TLS needs this end's certificate, and in RootCAs the authority that signs its partners'")
	}
	return nil
}

// A Dialer connects to a partner.
type Dialer struct {
	TLS  *tls.Config
	Dial func(ctx context.Context, address string) (net.Conn, error) // nil for TCP
}

// Connect returns a connection to the first of a list of addresses that answers.
func (d Dialer) Connect(ctx context.Context, list string) (net.Conn, error) {
	addresses, failures := Addresses(list)
	for _, address := range addresses {
		conn, err := d.connect(ctx, address)
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// tcp checks an address after its name is resolved, and before any packet goes.
func (d Dialer) tcp() *net.Dialer {
	if d.TLS != nil {
		return new(net.Dialer)
	}
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return CheckLoopback(address) }}
}

func (d Dialer) connect(ctx context.Context, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTime)
	defer cancel()
	if d.Dial != nil {
		conn, err = d.Dial(ctx, address)
	} else {
		conn, err = d.tcp().DialContext(ctx, "tcp", address)
	}
	if err != nil || d.TLS == nil {
		return conn, err
	}
	config := d.TLS.Clone()
	host, _, _ := net.SplitHostPort(address)
	config.ServerName, config.MinVersion = cmp.Or(config.ServerName, host), tls.VersionTLS13
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("mq: TLS with %s: %w", address, err), conn.Close())
	}
	return secured, nil
}
