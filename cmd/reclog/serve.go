package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"example.com/reclog/admin"
	"example.com/reclog/cmd/internal/cli"
	"example.com/reclog/logmgr"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

type server struct {
	opts                 qmgr.Options
	certificate, key, ca string
	metrics              string
}

func serveCommand() *cobra.Command {
	s := server{opts: qmgr.Options{Listen: "127.0.0.1:1414"}}
	cmd := &cobra.Command{
		Use:   "serve DIR",
		Short: "Run a store as a queue manager, with channels and clients",
		Long: `Run the store in DIR as a queue manager, until SIGTERM or SIGINT. The store is
created if need be, also in a log that init made. --name is needed the first time.

Once it is ready it prints its address. Then mqsc, put, get, status and backup
reach it through its socket. Its numbered messages go to standard error.

Without the three --tls flags, it listens and dials only on loopback.`,
		Example: `  reclog serve shop --name SHOP
  reclog serve depot --name DEPOT --listen 127.0.0.1:1415 --metrics :9157
  reclog serve depot --listen 0.0.0.0:1414 --tls-cert depot.pem --tls-key depot.key --tls-ca ca.pem`,
		Args:              cli.Args("DIR"),
		ValidArgsFunction: cli.CompleteDir,
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.Var(cli.Name(&s.opts.Name), "name", "the queue manager's name, which is stored and cannot change")
	flags.Var(cli.Name(&s.opts.Listen), "listen", "listen for channels and clients at `HOST:PORT`; port 0 picks one")
	flags.Var(cli.Name(&s.metrics), "metrics", "serve /metrics at this loopback `HOST:PORT`")
	flags.Var(cli.Name(&s.certificate), "tls-cert", "its certificate, in a PEM `FILE`")
	flags.Var(cli.Name(&s.key), "tls-key", "the certificate's key, in a PEM `FILE`")
	flags.Var(cli.Name(&s.ca), "tls-ca", "the authority that signs its partners and clients, in a PEM `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key", "tls-ca")
	return cmd
}

// run takes its addresses first, so that no store is created for a command line that cannot work.
func (s *server) run(cmd *cobra.Command, dir string) (err error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // the heap is mostly the buffer pool, which costs the collector nothing, and need not be doubled
	}
	ctx, stop := cli.Interruptible(cmd.Context())
	defer stop()
	if s.opts.Name != "" {
		err = channel.CheckName("queue manager", s.opts.Name)
	} else if err = checkStore(dir); err != nil {
		err = fmt.Errorf("%w\nA new queue manager needs --name", err)
	}
	if err != nil {
		return err
	} else if s.opts.TLS, err = s.loadTLS(); err != nil {
		return err
	} else if s.opts.Listener, err = qmgr.Listen(s.opts.Listen, s.opts.TLS != nil); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer s.opts.Listener.Close()
	var metrics net.Listener
	if s.metrics != "" {
		metrics, err = qmgr.Listen(s.metrics, false)
		if errors.Is(err, qmgr.ErrNeedsTLS) {
			return errors.New("--metrics: want a loopback address, since metrics are served to anyone")
		} else if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		defer metrics.Close()
	}
	s.opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	return withStore(cmd, dir, logmgr.Options{}, func(st *store.Store) error { return s.serve(ctx, cmd, st, metrics) })
}

func (s *server) serve(ctx context.Context, cmd *cobra.Command, st *store.Store, metrics net.Listener) error {
	qm, err := qmgr.New(ctx, st, s.opts)
	if err != nil {
		return cli.Cause(ctx, err)
	}
	defer qm.Close()
	socket, err := qm.Admin().Listen()
	if err != nil {
		return err
	}
	ready := fmt.Sprintf("%s is listening at %v\n", qm.Settings().Name, qm.Addr())
	if metrics != nil {
		web := serveMetrics(qm, metrics)
		defer web.Close()
		ready += fmt.Sprintf("metrics are at http://%v/metrics\n", metrics.Addr())
	}
	fmt.Fprint(cmd.OutOrStdout(), ready)
	<-ctx.Done()
	return socket.Close()
}

func serveMetrics(qm *qmgr.QueueManager, listener net.Listener) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(admin.NewCollector(qm.Store().Log(), qm.Store()), qm.Collector())
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	web := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	go func() { _ = web.Serve(listener) }() // which ends only when it is closed
	return web
}

func (s *server) loadTLS() (*tls.Config, error) {
	if s.certificate == "" {
		return nil, nil
	}
	own, err := tls.LoadX509KeyPair(s.certificate, s.key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	authority, err := os.ReadFile(s.ca)
	if err != nil {
		return nil, fmt.Errorf("--tls-ca: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("--tls-ca: %s has no certificate in PEM form", s.ca)
	}
	return config, nil
}
