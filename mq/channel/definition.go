package channel

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A Type is the part that a channel plays. The two ends of a channel have the same name.
type Type string

// The types.
const (
	Sender           Type = "SDR"      // dials, and sends
	Server           Type = "SVR"      // sends to the requester that dials it, or dials if it has an address
	Receiver         Type = "RCVR"     // is dialled, and receives
	Requester        Type = "RQSTR"    // dials a server, or has a sender call back, and receives
	ServerConnection Type = "SVRCONN"  // serves clients
	ClusterSender    Type = "CLUSSDR"  // a sender to a member of a cluster, named as that one's receiver is
	ClusterReceiver  Type = "CLUSRCVR" // makes its queue manager a member, and is the model for the senders to it
)

// callers lists the types that may dial each type.
var callers = map[Type][]Type{
	Sender:           {Requester},
	Server:           {Requester},
	Receiver:         {Sender, Server},
	Requester:        {Sender, Server},
	ServerConnection: {wire.Client},
	ClusterSender:    {},
	ClusterReceiver:  {ClusterSender},
}

// Sends reports whether a channel of the type takes messages from a transmission queue.
func (t Type) Sends() bool { return t == Sender || t == Server || t == ClusterSender }

// A Definition is a channel's settings. A zero number means MQ's default, and [None] means 0. A change takes effect
// when the channel next connects.
type Definition struct {
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Description string `json:"description,omitempty"`

	// Address is whom it dials: host(port) or host:port, or several with commas, which are tried in turn. A
	// cluster receiver's is where others are to dial it.
	Address string `json:"address,omitempty"`
	// TransmissionQueue is what a sender or server sends.
	TransmissionQueue string `json:"transmission_queue,omitempty"`
	// Peers are, under TLS, the only partners that may dial it: common names or DNS names in their certificates. One that
	// it dials must be certified for the address, and among these if there are any.
	Peers []string `json:"peers,omitempty"`

	// Scope is the clusters of a cluster channel. An Automatic sender has none: it is defined when a member is needed, and
	// gives way to any other definition.
	Scope     Scope `json:"scope,omitzero"`
	Automatic bool  `json:"automatic,omitempty"`

	// A batch ends at the lesser of the two ends' sizes, 50 by default; at 5000 KiB; or when the queue is empty and the
	// interval, which is none by default, has passed.
	BatchSize     int           `json:"batch_size"`
	BatchBytes    int           `json:"batch_bytes"`
	BatchInterval time.Duration `json:"batch_interval"`
	// MessageBytes bounds a body, at the lesser of the two ends': 4 MiB by default.
	MessageBytes int `json:"message_bytes"`
	// Heartbeat is how often each end shows that it is there, at the greater of the two: 300 s by default.
	Heartbeat time.Duration `json:"heartbeat"`
	// Disconnect is how long a sender stays connected with nothing to send: 6000 s by default.
	Disconnect time.Duration `json:"disconnect"`

	// After a failure a sender tries again 10 times a minute apart, and then 999,999,999 times 20 minutes apart.
	ShortRetry Retry `json:"short_retry"`
	LongRetry  Retry `json:"long_retry"`
	// A receiver tries a full queue again 10 times a second apart, before it turns to the dead-letter queue.
	MessageRetry Retry `json:"message_retry"`
}

// A Retry is how often, and how far apart, something is tried again.
type Retry struct {
	Count    int           `json:"count"`
	Interval time.Duration `json:"interval"`
}

// None in a definition means no retry, no heartbeat, no limit or no wait.
const None = -1

// OrDefault fills in the zero fields.
func (d Definition) OrDefault() Definition {
	d.BatchSize, d.BatchBytes, d.BatchInterval = cmp.Or(d.BatchSize, 50), cmp.Or(d.BatchBytes, 5000<<10), cmp.Or(d.BatchInterval, None)
	d.MessageBytes, d.Heartbeat, d.Disconnect = cmp.Or(d.MessageBytes, 4<<20), cmp.Or(d.Heartbeat, 300*time.Second), cmp.Or(d.Disconnect, 6000*time.Second)
	d.ShortRetry, d.LongRetry = d.ShortRetry.or(10, time.Minute), d.LongRetry.or(999_999_999, 20*time.Minute)
	d.MessageRetry, d.Peers = d.MessageRetry.or(10, time.Second), slices.Clone(d.Peers)
	if d.Type == ClusterSender {
		d.TransmissionQueue = ClusterQueuePrefix + d.Name
	}
	return d
}

func (r Retry) or(count int, interval time.Duration) Retry {
	return Retry{cmp.Or(r.Count, count), cmp.Or(r.Interval, interval)}
}

func (d *Definition) dials() bool { return d.Address != "" && d.Type != ClusterReceiver }

var validName = regexp.MustCompile(`^[\w./%-]{1,48}$`)

// CheckName returns an error unless a name is 1 to 48 of the letters, digits and ._/%- that the names of channels,
// queue managers and clusters are made of.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("mq: %s name %.100q; want 1 to 48 letters, digits and . _ / %% -", what, name)
	}
	return nil
}

const (
	batchSizeMax = 9999
	heartbeatMin = 100 * time.Millisecond
	heartbeatMax = 999_999 * time.Second
)

// Check returns the error for which [Manager.Define] would refuse the definition.
func (d Definition) Check() error {
	d = d.OrDefault()
	wrong := func(what string) error { return fmt.Errorf("mq: channel %s: %s", d.Name, what) }
	if err := cmp.Or(CheckName("channel", d.Name), d.Scope.Check()); err != nil {
		return err
	}
	clustered := d.Type == ClusterSender || d.Type == ClusterReceiver
	switch {
	case !clustered && (d.Scope != Scope{} || d.Automatic):
		return wrong("only a cluster sender or receiver is in a cluster")
	case callers[d.Type] == nil:
		return wrong(fmt.Sprintf("%.20q is no type of channel", d.Type))
	case d.Address == "" && (d.Type == Sender || d.Type == Requester || clustered):
		return wrong("it needs an address (CONNAME)")
	case d.Address != "" && (d.Type == Receiver || d.Type == ServerConnection):
		return wrong("it dials nobody, and so takes no address (CONNAME)")
	case d.Type.Sends() != (d.TransmissionQueue != ""):
		return wrong("a sender or a server needs a transmission queue (XMITQ), and no other type takes one")
	case d.BatchSize < 1 || d.BatchSize > batchSizeMax:
		return wrong("want a batch size (BATCHSZ) of 1 to 9999")
	case d.MessageBytes < 1 || d.MessageBytes > store.ValueBytesMax:
		return wrong("want a message length (MAXMSGL) of at most 100 MiB")
	case d.Heartbeat > 0 && (d.Heartbeat < heartbeatMin || d.Heartbeat > heartbeatMax):
		return wrong("want a heartbeat (HBINT) of 100 ms to 999,999 s")
	case slices.Contains(d.Peers, ""):
		return wrong("a peer's name (SSLPEER) is empty")
	case d.Address != "":
		_, err := wire.Addresses(d.Address)
		return err
	}
	return nil
}
