package check

import "slices"

// The names of the findings.
const (
	SenderToPartial         = "sender-to-partial"
	ExtraSender             = "extra-sender"
	MissingRepositorySender = "missing-repository-sender"
	HandshakeIncomplete     = "handshake-incomplete"
	NoSender                = "no-sender"
)

var reasons = map[string]string{
	SenderToPartial: "A manual sender must lead to a full repository. A partial one passes nothing on, so what is " +
		"published or asked over this channel goes no further.",
	ExtraSender: "A partial repository needs one manual sender, over which it learns of a second full repository. " +
		"More do not choose which two it uses, and are more to keep right when one moves.",
	MissingRepositorySender: "Full repositories pass on what they learn over manual senders only. Without this one, " +
		"the other misses changes, and members that ask it get stale answers or none.",
	HandshakeIncomplete: "The target has not accepted this manual sender, so it carries no news of the cluster: it " +
		"never started, the target is down, or the target refused the cluster's name.",
	NoSender: "A partial repository reaches its cluster through a manual sender. Without one it cannot join, or " +
		"find a full repository again once it forgets those that it knows.",
}

// apply runs the rules on one cluster. They may rely on the absence of only the kinds of entry in told.
func apply(c *Cluster, told kinds, m *mender) (findings []Finding) {
	found := func(name string, partners []*Entry, commands []Command, note string) {
		f := Finding{name, c.Name, c.QueueManager, []string{}, []string{}, reasons[name], append([]Command{}, commands...), note}
		for _, e := range partners {
			f.Partners, f.Channels = append(f.Partners, e.Name), append(f.Channels, e.Channel)
		}
		findings = append(findings, f)
	}
	senders, good := c.having(accepteds), c.having(accepteds&fulls)
	unaccepted := c.having(pendings)
	// A partial repository with no sender worth keeping must be given one.
	const keepers = accepteds&fulls | pendings
	stranded := c.Role == PartialRepository && len(good)+len(unaccepted) == 0 && told&keepers == keepers

	for i, e := range c.having(accepteds & partials) {
		var commands []Command
		if stranded && i == 0 {
			commands = m.add(c.repository())
		}
		found(SenderToPartial, []*Entry{e}, append(commands, m.remove(e)...), removalNote)
	}
	if c.Role == PartialRepository && len(senders) > 1 {
		var commands []Command
		note := "Removing the senders to partial repositories mends this."
		for _, e := range good[min(1, len(good)):] {
			commands, note = append(commands, m.remove(e)...), "This keeps the sender to "+good[0].Name+". "+removalNote
		}
		found(ExtraSender, senders, commands, note)
	}
	if c.Role == FullRepository {
		for _, e := range c.having(automatics & fulls) {
			// One manual sender is enough for a repository with several receivers.
			if !slices.ContainsFunc(good, func(sender *Entry) bool { return sender.Name == e.Name }) {
				found(MissingRepositorySender, []*Entry{e}, m.add(e), "")
			}
		}
	}
	for _, e := range unaccepted {
		found(HandshakeIncomplete, []*Entry{e}, m.start(e), handshakeNote(e))
	}
	if stranded && len(senders) == 0 && told&accepteds == accepteds {
		found(NoSender, nil, m.add(c.repository()), "")
	}
	return findings
}

// lack says what the rules need to know of a cluster and the input does not tell, or returns "".
func (c *Cluster) lack(shown, told kinds) string {
	// A hidden receiver could be all that there is of another cluster, with no sender.
	needed := receivers&partials | accepteds&partials | pendings
	if c.Role == FullRepository {
		needed |= automatics & fulls
	} else {
		needed |= accepteds & fulls
	}
	vague := slices.IndexFunc(c.Entries, func(e *Entry) bool { return e.vague() && e.kinds()&(needed|receivers) != 0 })
	switch {
	case c.Role != "" && needed&^told == 0:
		return ""
	case vague >= 0 && c.Entries[vague].DefType == "":
		return "the entry for " + c.Entries[vague].Name + " has no DEFTYPE"
	case vague >= 0:
		return "the entry for " + c.Entries[vague].Name + " has no QMTYPE"
	case c.Role == "" && shown == allKinds:
		return "no entry is CLUSRCVR, so the local role is unknown: its cluster receiver is not defined, or not shown"
	case c.Role == "":
		return "no CLUSRCVR entry is shown, so the local role is unknown"
	}
	return "a filter or a name pattern may have hidden an entry"
}

// having returns the entries that are certainly of these kinds.
func (c *Cluster) having(k kinds) (entries []*Entry) {
	for _, e := range c.Entries {
		if e.kinds()&^k == 0 {
			entries = append(entries, e)
		}
	}
	return entries
}

// repository returns a full repository to define a sender to, or a placeholder for one.
func (c *Cluster) repository() *Entry {
	if known := c.having(automatics & fulls); len(known) > 0 {
		return known[0]
	}
	return &Entry{Cluster: c.Name}
}
