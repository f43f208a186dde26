package qmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/reclog/admin"
	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

type definition = channel.Definition

// A field ties a keyword's value, once checked, to part of a definition.
type field struct {
	check   admin.Check
	get     func(*definition) string
	set     func(*definition, string)
	numeric bool
}

var (
	transmitters = []channel.Type{channel.Sender, channel.Server}
	clustered    = []channel.Type{channel.ClusterSender, channel.ClusterReceiver}
	senders      = slices.Concat(transmitters, clustered) // a cluster receiver is the model for the senders to it
	receivers    = []channel.Type{channel.Receiver, channel.Requester, channel.ClusterReceiver}
	movers       = slices.Concat(dialers, []channel.Type{channel.Receiver})
	dialers      = slices.Concat(senders, []channel.Type{channel.Requester})
	everyType    = slices.Concat(movers, []channel.Type{channel.ServerConnection})
)

const sixNines, nineNines = 999_999, 999_999_999

// channelAttributes serves DEFINE, ALTER and DISPLAY CHANNEL.
var channelAttributes = []struct {
	key   string
	types []channel.Type
	field
}{
	{"CONNAME", dialers, textField(admin.AnyText, func(d *definition) *string { return &d.Address })},
	{"XMITQ", transmitters, textField(admin.AnyText, func(d *definition) *string { return &d.TransmissionQueue })},
	{"CLUSTER", clustered, textField(admin.AnyText, func(d *definition) *string { return &d.Scope.Cluster })},
	{"CLUSNL", clustered, textField(admin.AnyText, func(d *definition) *string { return &d.Scope.Namelist })},
	{"BATCHSZ", movers, numberField(1, 9999, 1, func(d *definition) *int { return &d.BatchSize })},
	{"BATCHLIM", senders, numberField(0, sixNines, 1<<10, func(d *definition) *int { return &d.BatchBytes })},
	{"BATCHINT", senders, numberField(0, nineNines, time.Millisecond, func(d *definition) *time.Duration { return &d.BatchInterval })},
	{"MAXMSGL", everyType, numberField(1, store.ValueBytesMax, 1, func(d *definition) *int { return &d.MessageBytes })},
	{"HBINT", everyType, numberField(0, sixNines, time.Second, func(d *definition) *time.Duration { return &d.Heartbeat })},
	{"DISCINT", senders, numberField(0, sixNines, time.Second, func(d *definition) *time.Duration { return &d.Disconnect })},
	{"SHORTRTY", senders, numberField(0, nineNines, 1, func(d *definition) *int { return &d.ShortRetry.Count })},
	{"SHORTTMR", senders, numberField(0, nineNines, time.Second, func(d *definition) *time.Duration { return &d.ShortRetry.Interval })},
	{"LONGRTY", senders, numberField(0, nineNines, 1, func(d *definition) *int { return &d.LongRetry.Count })},
	{"LONGTMR", senders, numberField(0, nineNines, time.Second, func(d *definition) *time.Duration { return &d.LongRetry.Interval })},
	{"MRRTY", receivers, numberField(0, nineNines, 1, func(d *definition) *int { return &d.MessageRetry.Count })},
	{"MRTMR", receivers, numberField(0, nineNines, time.Millisecond, func(d *definition) *time.Duration { return &d.MessageRetry.Interval })},
	{"SSLPEER", everyType, field{
		check: peerNames,
		get:   func(d *definition) string { return strings.Join(d.Peers, ",") },
		set:   func(d *definition, v string) { d.Peers = strings.FieldsFunc(v, func(r rune) bool { return r == ',' }) },
	}},
	{"DESCR", everyType, textField(description, func(d *definition) *string { return &d.Description })},
}

func textField(check admin.Check, at func(*definition) *string) field {
	return field{check: check, get: func(d *definition) string { return *at(d) }, set: func(d *definition, v string) { *at(d) = v }}
}

// numberField counts in units. It shows part of one as a whole, since 0 would mean none.
func numberField[T int | time.Duration](least, most int, unit T, at func(*definition) *T) field {
	return field{
		check: admin.Between(least, most), numeric: true,
		get: func(d *definition) string { return strconv.FormatInt(int64((max(*at(d), 0)+unit-1)/unit), 10) },
		set: func(d *definition, v string) {
			n, _ := strconv.Atoi(v)
			*at(d) = cmp.Or(T(n)*unit, channel.None)
		},
	}
}

// peerNames takes a list of names. It refuses the rest of a distinguished name, which would go unchecked.
func peerNames(list string) (string, error) {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimPrefix(strings.TrimSpace(name), "CN=")
		if strings.ContainsAny(name, "=*") {
			return "", errors.New("want whole common names or DNS names, such as 'CN=QM1' or 'qm1.example.com,qm2.example.com'")
		} else if name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ","), nil
}

var lacksOfChannel = admin.Lacks(map[string][]string{
	"QSGDISP": {"QMGR"}, "DEFCDISP": {"PRIVATE"}, "CONVERT": {"NO"}, "USEDLQ": {"YES"}, "PUTAUT": {"DEF"}, "PROPCTL": {"COMPAT", "ALL"},
	"MCAUSER": {""}, "USERID": {""}, "PASSWORD": {""}, "LOCLADDR": {""}, "SSLCIPH": {""}, "CERTLABL": {""}, "SPLPROT": {"PASSTHRU"},
	"SCYEXIT": {""}, "MSGEXIT": {""}, "SENDEXIT": {""}, "RCVEXIT": {""}, "MREXIT": {""}, "MAXINST": {"999999999"}, "MAXINSTC": {"999999999"},
	"CLWLPRTY": {"0"}, "CLWLRANK": {"0"}, "CLWLWGHT": {"50"}, "NETPRTY": {"0"},
},
	// These matter only with a feature that is refused above, or to MQ's own speed and accounts.
	"BATCHHB", "COMPHDR", "COMPMSG", "KAINT", "MCANAME", "MCATYPE", "MODENAME", "MONCHL", "MRDATA", "MSGDATA", "NPMSPEED", "RCVDATA",
	"SCYDATA", "SENDDATA", "SEQWRAP", "SHARECNV", "SSLCAUTH", "STATCHL", "TPNAME",
)

func (qm *QueueManager) channelCommands(a *admin.Admin) []admin.Command {
	channels := definer[definition]{"CHANNEL", qm.manualChannel, qm.setChannel}
	var types []string
	for _, t := range everyType {
		types = append(types, string(t))
	}
	alter := map[string]admin.Check{"CHLTYPE": admin.OneOf(types...), "TRPTYPE": admin.OneOf("TCP")}
	anyType := admin.OneOf(append(types, "ALL")...)
	display := admin.Command{
		Verb: "DISPLAY", Object: "CHANNEL", Name: admin.AnyText, Lacks: lacksScope, List: admin.Lists(qm.listChannels),
		Params: map[string]admin.Check{"CHLTYPE": anyType, "TYPE": anyType}, Text: []string{"CHLTYPE", "TRPTYPE"},
	}
	for _, attribute := range channelAttributes {
		alter[attribute.key] = attribute.check
		if attribute.numeric {
			display.Numbers = append(display.Numbers, attribute.key)
		} else {
			display.Text = append(display.Text, attribute.key)
		}
	}
	return []admin.Command{
		display,
		{
			Verb: "DEFINE", Object: "CHANNEL", Name: admin.OneName, Params: toDefine(alter), Required: []string{"CHLTYPE"},
			Lacks: lacksOfChannel, Run: a.Exclusive(channels.define),
		},
		{Verb: "ALTER", Object: "CHANNEL", Name: admin.OneName, Params: alter, Lacks: lacksOfChannel, Run: a.Exclusive(channels.alter)},
		{
			Verb: "DELETE", Object: "CHANNEL", Name: admin.OneName, Lacks: admin.Lacks(map[string][]string{"QSGDISP": {"QMGR"}, "CHLTABLE": {"QMGRTBL"}}),
			Run: a.Exclusive(func(ctx context.Context, r *admin.Request) error { return qm.channels.Delete(ctx, r.Name) }),
		},
	}
}

// manualChannel finds a channel, unless it is an automatic sender, which is nobody's to alter or to copy.
func (qm *QueueManager) manualChannel(name string) (definition, bool) {
	if d, err := qm.channels.Definition(name); err == nil && !d.Automatic {
		return d, true
	}
	return definition{}, false
}

// setChannel gives a channel the request's attributes, and takes the rest from d.
func (qm *QueueManager) setChannel(ctx context.Context, r *admin.Request, d definition) error {
	kind := channel.Type(r.Text("CHLTYPE", string(d.Type)))
	if d.Type != "" && d.Type != kind {
		return fmt.Errorf("CHANNEL(%s) has CHLTYPE(%s), and not %s", d.Name, d.Type, kind)
	}
	d.Name, d.Type = r.Name, kind
	for _, attribute := range channelAttributes {
		switch value := r.Text(attribute.key, ""); {
		case r.Has(attribute.key) && slices.Contains(attribute.types, kind):
			attribute.set(&d, value)
		case value != "" && value != "0":
			return fmt.Errorf("%s is not an attribute of CHLTYPE(%s); remove it", attribute.key, kind)
		}
	}
	return qm.channels.Define(ctx, d)
}

func (qm *QueueManager) listChannels(r *admin.Request) (objects []admin.Object) {
	kind := r.Text("CHLTYPE", r.Text("TYPE", "ALL"))
	for _, d := range qm.channels.Definitions() {
		if d.Automatic || kind != "ALL" && kind != string(d.Type) {
			continue
		}
		o := admin.Object{text("CHANNEL", d.Name), text("CHLTYPE", string(d.Type)), text("TRPTYPE", "TCP")}
		for _, attribute := range channelAttributes {
			if slices.Contains(attribute.types, d.Type) {
				o = append(o, text(attribute.key, attribute.get(&d)))
			}
		}
		objects = append(objects, o)
	}
	return objects
}
