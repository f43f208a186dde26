package client_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

// A scene is a queue manager with the queue Q and the channel APPS, and a client of it.
type scene struct {
	*mqtest.Node
	rig *mqtest.Rig
	c   *client.Client
}

func run(t *testing.T, test func(context.Context, *testing.T, *scene)) {
	t.Helper()
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		s := &scene{Node: r.Node("DEPOT"), rig: r}
		s.DefineQueue("Q", store.QueueOptions{})
		s.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection})
		s.c = s.connect()
		test(t.Context(), t, s)
	})
}

func (s *scene) dial(name string) (*client.Client, error) {
	c, err := client.Dial(s.rig.T.Context(), s.Name, name, client.Options{Dial: s.rig.Dialer("app")})
	if err == nil {
		s.rig.T.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

func (s *scene) connect() *client.Client {
	c, err := s.dial("APPS")
	require.NoError(s.rig.T, err)
	mqtest.Pass(0)
	return c
}

func (s *scene) link() *mqtest.Link { return s.rig.Links("app")[0] }

// take has the client dequeue a message from Q, which must be this one.
func (s *scene) take(want string) {
	t := s.rig.T
	t.Helper()
	m, err := s.c.Dequeue(t.Context(), "Q")
	require.NoError(t, err)
	require.Equal(t, want, string(m.Body))
}

func text(body string) store.Message { return store.Message{Body: []byte(body)} }

func TestAQueueThatNoRepositoryHasAnsweredForIsUnresolved(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Define(channel.Definition{Name: "TO.DEPOT", Type: channel.ClusterReceiver, Address: "DEPOT", Scope: channel.Scope{Cluster: "SHOPS"}})
		require.ErrorIs(t, s.c.Put(ctx, "ORDERS", text("m")), client.ErrUnresolved)
		require.NoError(t, s.c.Put(ctx, "Q", text("m")))
	})
}

func TestAMessageKeepsItsFields(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		assert.Equal(t, "DEPOT", s.c.QueueManager())
		want := store.Message{
			Body: bytes.Repeat([]byte{0xff}, 9000), ID: "id", CorrelationID: "c", Headers: map[string]string{"k": "v"}, Priority: 7,
		}
		require.NoError(t, s.c.Put(ctx, "Q", want))
		require.NoError(t, s.c.Put(ctx, "Q", text(strings.Repeat("x", 9000))))
		got, err := s.c.Dequeue(ctx, "Q")
		require.NoError(t, err)
		s.take(strings.Repeat("x", 9000))
		assert.WithinDuration(t, time.Now(), got.Enqueued, time.Second)
		want.Enqueued = got.Enqueued
		assert.Equal(t, want, got)
	})
}

func TestWorkTakesEffectAtCommitAndSurvivesAPowerCut(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Send("Q", "job")
		for _, end := range []func(context.Context) error{s.c.Rollback, s.c.Commit} {
			s.take("job")
			require.NoError(t, s.c.Enqueue(ctx, "Q", text("result")))
			assert.Empty(t, s.Take("Q"))
			require.NoError(t, end(ctx))
		}
		s.Crash()
		s.Start()
		assert.Equal(t, []string{"result"}, s.Take("Q"))
	})
}

func TestAWaitEndsWithItsMessage(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		time.AfterFunc(time.Minute, func() { s.Send("Q", "other") })
		time.AfterFunc(time.Hour, func() { assert.NoError(t, s.Put(ctx, "Q", store.Message{CorrelationID: "mine"})) })
		m, err := s.c.DequeueCorrelatedWait(ctx, "Q", "mine")
		require.NoError(t, err)
		assert.Equal(t, "mine", m.CorrelationID)
		s.take("other")

		time.AfterFunc(time.Hour, func() { s.Send("Q", "late") })
		m, err = s.c.DequeueWait(ctx, "Q")
		require.NoError(t, err)
		assert.Equal(t, "late", string(m.Body))
		require.NoError(t, s.c.Commit(ctx))
		assert.Zero(t, s.Depth("Q"))
	})
}

func TestAWaitThatIsCalledOffKeepsTheTransaction(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.DefineQueue("EMPTY", store.QueueOptions{})
		require.NoError(t, s.c.Enqueue(ctx, "Q", text("kept")))
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := s.c.DequeueWait(brief, "EMPTY")
		require.Equal(t, context.DeadlineExceeded, err)
		require.NoError(t, s.c.Commit(ctx))
		assert.Equal(t, []string{"kept"}, s.Take("Q"))
	})
}

func TestACancelThatMeetsAMessageLosesNothing(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		for range 200 {
			racing, cancel := context.WithCancel(ctx)
			time.AfterFunc(time.Second, func() { s.Send("Q", "m"); cancel() })
			_, err := s.c.DequeueWait(racing, "Q")
			if mqtest.Pass(0); err != nil {
				require.ErrorIs(t, err, context.Canceled)
				s.take("m")
			}
			require.NoError(t, s.c.Commit(ctx))
			require.Zero(t, s.Depth("Q"))
		}
	})
}

func TestACancelThatGetsNoAnswerBreaksTheConnection(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.link().BlackHole()
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		start := time.Now()
		_, err := s.c.DequeueWait(brief, "Q")
		require.ErrorIs(t, err, client.ErrBroken)
		assert.Equal(t, 6*time.Second, time.Since(start))
	})
}

func TestALostConnectionRollsBack(t *testing.T) {
	for name, lose := range map[string]func(*scene){
		"closed": func(s *scene) { _ = s.c.Close() },
		"cut":    func(s *scene) { s.link().Cut() },
		"silent": func(s *scene) { s.link().BlackHole() },
		"cut in a wait": func(s *scene) {
			time.AfterFunc(time.Second, s.link().Cut)
			_, _ = s.c.DequeueCorrelatedWait(s.rig.T.Context(), "Q", "never")
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(ctx context.Context, t *testing.T, s *scene) {
				s.Send("Q", "job")
				s.take("job")
				require.NoError(t, s.c.Enqueue(ctx, "Q", text("result")))
				lose(s)
				mqtest.Pass(11 * time.Minute)
				assert.Empty(t, s.Channels().Statuses())
				require.ErrorIs(t, s.c.Commit(ctx), client.ErrBroken)
				assert.Equal(t, []string{"job"}, s.Take("Q"))
			})
		})
	}
}

func TestACommitWithNoAnswerHasAnUnknownOutcome(t *testing.T) {
	for lost, want := range map[string][]string{"app": nil, "DEPOT": {"m"}} {
		run(t, func(ctx context.Context, t *testing.T, s *scene) {
			s.rig.SetHook(func(w mqtest.Write) {
				if w.From == lost {
					w.Link.Cut()
				}
			})
			err := s.c.Put(ctx, "Q", text("m"))
			require.ErrorIs(t, err, store.ErrUnknownOutcome)
			require.ErrorIs(t, err, client.ErrBroken)
			require.NotErrorIs(t, s.c.Commit(ctx), store.ErrUnknownOutcome) // that was never sent
			mqtest.Pass(0)
			assert.Equal(t, want, s.Take("Q"))
		})
	}
}

func TestAnIdleClientStaysConnected(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		mqtest.Pass(3 * time.Hour)
		require.NoError(t, s.c.Put(ctx, "Q", text("m")))
	})
}

func TestACallThatFailsLeavesTheTransactionAsItWas(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection, MessageBytes: 4})
		s.DefineQueue("ONE", store.QueueOptions{MaxDepth: 1})
		s.Send("ONE", "large")
		c := s.connect()
		dequeue := func(queue string) error { _, err := c.Dequeue(ctx, queue); return err }
		require.ErrorIs(t, dequeue("Q"), store.ErrEmpty)
		require.ErrorIs(t, dequeue("ONE"), store.ErrTooLarge)

		require.NoError(t, c.Enqueue(ctx, "Q", text("kept")))
		require.ErrorIs(t, dequeue("ONE"), store.ErrTooLarge)
		require.ErrorIs(t, dequeue("NONE"), store.ErrNoObject)
		require.ErrorIs(t, c.Put(ctx, "NONE", text("m")), store.ErrNoObject)
		require.ErrorIs(t, c.Put(ctx, "ONE", text("m")), store.ErrQueueFull)
		require.ErrorIs(t, c.Put(ctx, "Q", text("large")), store.ErrTooLarge)
		require.ErrorContains(t, c.Put(ctx, "Q", store.Message{Priority: -1}), "priority")
		require.ErrorContains(t, c.Put(ctx, "", text("m")), "name")
		assert.Empty(t, s.Take("Q"))
		require.NoError(t, c.Commit(ctx))
		assert.Equal(t, []string{"kept"}, s.Take("Q"))
		assert.Equal(t, []string{"large"}, s.Take("ONE"))
	})
}

func TestATransactionIsBounded(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		for range 10_000 {
			require.NoError(t, s.c.Enqueue(ctx, "Q", store.Message{}))
		}
		require.ErrorIs(t, s.c.Enqueue(ctx, "Q", store.Message{}), store.ErrTooLarge)
		require.NoError(t, s.c.Commit(ctx))
		require.NoError(t, s.c.Put(ctx, "Q", store.Message{}))
		assert.Equal(t, 10_001, s.Depth("Q"))
	})
}

func TestAStopEndsAWaitAtOnce(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		start := time.Now()
		time.AfterFunc(time.Second, func() { assert.NoError(t, s.Channels().Stop(ctx, "APPS", channel.StopOptions{})) })
		_, err := s.c.DequeueWait(ctx, "Q")
		require.ErrorIs(t, err, client.ErrBroken)
		require.ErrorContains(t, err, "the channel was stopped")
		assert.Equal(t, time.Second, time.Since(start))

		mqtest.Pass(0)
		_, err = s.dial("APPS")
		require.ErrorContains(t, err, "APPS is stopped")
		require.NoError(t, s.Channels().Start(ctx, "APPS"))
		s.connect()
	})
}

func TestAStopLetsATransactionEndUnlessItIsForced(t *testing.T) {
	for force, want := range map[bool][]string{false: {"m"}, true: nil} {
		run(t, func(ctx context.Context, t *testing.T, s *scene) {
			require.NoError(t, s.c.Enqueue(ctx, "Q", text("m")))
			require.NoError(t, s.Channels().Stop(ctx, "APPS", channel.StopOptions{Force: force}))
			assert.Equal(t, force, s.c.Commit(ctx) != nil)
			mqtest.Pass(0)
			assert.Equal(t, channel.Stopped, s.Status("APPS").State)
			assert.Equal(t, want, s.Take("Q"))
		})
	}
}

func TestAShutdownOutwaitsNoClient(t *testing.T) {
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		s.Send("Q", "job")
		s.take("job")
		go func() {
			_, err := s.c.DequeueWait(ctx, "Q")
			assert.ErrorIs(t, err, client.ErrBroken)
			assert.ErrorContains(t, err, "the channel was stopped")
		}()
		start := time.Now()
		s.Restart()
		assert.Less(t, time.Since(start), 6*time.Second)
		mqtest.Pass(0)
		assert.Equal(t, []string{"job"}, s.Take("Q"))
	})
}

func TestClientsCountAgainstBothLimits(t *testing.T) {
	for want, limits := range map[string]channel.Limits{"MAXCHL": {Current: 2}, "ACTCHL": {Active: 2}} {
		run(t, func(ctx context.Context, t *testing.T, s *scene) {
			require.NoError(t, s.Alter(ctx, func(s *qmgr.Settings) { s.Limits = limits }))
			s.connect()
			_, err := s.dial("APPS")
			require.ErrorContains(t, err, want)
			require.NoError(t, s.c.Close())
			mqtest.Pass(0)
			s.connect()
		})
	}
}

func TestOnlyAServerConnectionCanBeDialled(t *testing.T) {
	run(t, func(_ context.Context, t *testing.T, s *scene) {
		s.Define(channel.Definition{Name: "IN", Type: channel.Receiver})
		for name, want := range map[string]string{"IN": "cannot call", "NONE": "no such channel"} {
			_, err := s.dial(name)
			require.ErrorContains(t, err, want)
		}
	})
}

func TestTheDocumentedExampleIsWhatGoesOverTheWire(t *testing.T) {
	page, err := os.ReadFile("../../docs/protocol.md")
	require.NoError(t, err)
	want := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^([<>]) ([0-9a-f ]+)#`).FindAllStringSubmatch(string(page), -1) {
		want[m[1]] += strings.ReplaceAll(m[2], " ", "")
	}
	run(t, func(ctx context.Context, t *testing.T, s *scene) {
		got := map[string]string{}
		s.rig.SetHook(func(w mqtest.Write) {
			got[map[string]string{"app": ">", "DEPOT": "<"}[w.From]] += hex.EncodeToString(w.Data)
			if bytes.HasSuffix(w.Data, []byte("closed")) {
				s.rig.SetHook(nil)
			}
		})
		c := s.connect()
		require.NoError(t, c.Put(ctx, "Q", text("hi")))
		require.NoError(t, c.Close())
		assert.Equal(t, want, got)
	})
}
