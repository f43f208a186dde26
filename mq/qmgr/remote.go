package qmgr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// A RemoteQueue is a name here for a queue of another queue manager.
type RemoteQueue struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`

	Queue        string `json:"queue"`
	QueueManager string `json:"queue_manager"`
	// TransmissionQueue is where its messages wait for their channel; if empty, the one named as the queue manager is.
	TransmissionQueue string `json:"transmission_queue,omitempty"`
}

// DefineRemoteQueue defines a remote queue, durably, or changes the one of that name.
func (qm *QueueManager) DefineRemoteQueue(ctx context.Context, r RemoteQueue) error {
	if err := cmp.Or(store.CheckQueueName(r.Name), store.CheckQueueName(r.Queue), channel.CheckName("queue manager", r.QueueManager),
		store.CheckQueueName(cmp.Or(r.TransmissionQueue, r.QueueManager))); err != nil {
		return err
	} else if _, err := qm.store.FindQueue(r.Name); err == nil {
		return fmt.Errorf("mq: %q is the name of a local queue", r.Name)
	}
	return qm.setRemoteQueue(ctx, r.Name, &r)
}

// DeleteRemoteQueue deletes a definition. Messages that are on their way still arrive.
func (qm *QueueManager) DeleteRemoteQueue(ctx context.Context, name string) error {
	if _, ok := qm.RemoteQueue(name); !ok {
		return fmt.Errorf("%w: no remote queue is named %q", store.ErrNoObject, name)
	}
	return qm.setRemoteQueue(ctx, name, nil)
}

func (qm *QueueManager) setRemoteQueue(ctx context.Context, name string, r *RemoteQueue) error {
	qm.changing.Lock()
	defer qm.changing.Unlock()
	if err := qm.remoteRows.Put(ctx, name, r); err != nil {
		return err
	}
	qm.mu.Lock()
	defer qm.mu.Unlock()
	delete(qm.remotes, name)
	if r != nil {
		qm.remotes[name] = *r
	}
	return nil
}

// RemoteQueue returns the named remote queue, if there is one.
func (qm *QueueManager) RemoteQueue(name string) (RemoteQueue, bool) {
	qm.mu.RLock()
	defer qm.mu.RUnlock()
	r, ok := qm.remotes[name]
	return r, ok
}

// RemoteQueues returns them all, in the order of their names.
func (qm *QueueManager) RemoteQueues() []RemoteQueue {
	qm.mu.RLock()
	defer qm.mu.RUnlock()
	return slices.SortedFunc(maps.Values(qm.remotes), func(a, b RemoteQueue) int { return cmp.Compare(a.Name, b.Name) })
}

// The [store.Attributes] of a local queue.
const (
	usageKey     = "USAGE"
	transmission = "XMITQ"
	noTriggerKey = "NOTRIGGER" // if set, a message does not start the queue's channel
)

// DefineTransmissionQueue is [store.Store.DefineQueue] for a queue on which messages wait for a channel. A message on
// it starts that channel, unless it has been stopped.
func (qm *QueueManager) DefineTransmissionQueue(ctx context.Context, name string, opts store.QueueOptions) error {
	opts.Attributes = opts.Attributes.With(usageKey, transmission)
	_, err := qm.store.DefineQueue(ctx, name, opts)
	qm.channels.Rearm()
	return err
}
