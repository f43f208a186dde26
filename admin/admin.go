// Package admin operates a log or a store while it runs: MQSC commands, the same commands as JSON, a status, and
// Prometheus metrics.
//
// One line lets the reclog command reach a store that your program has open:
//
//	socket, err := admin.New(s).Listen()
//
// [Admin.Execute] runs one command, [RunScript] a script, and [Admin.Handler] serves them over HTTP.
package admin

import (
	"context"
	"errors"
	"slices"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// A Target is a log or a store to operate: an [Admin] in its own process, or a [Client] in another.
type Target interface {
	// Execute runs one MQSC command. The reply says how that went; an error means that no reply came.
	Execute(ctx context.Context, command string) (Reply, error)
	// Status describes the log, and any store.
	Status(ctx context.Context) (Status, error)
	// OpenQueue finds a queue. If there is none, it defines one if create is set, and otherwise fails.
	OpenQueue(ctx context.Context, name string, create bool) (Queue, error)
	// Backup makes the archive destinations hold all that a restore needs. A log with no [logmgr.Imager] has only
	// its archives, so it is offloaded, and the backup returned has no name.
	Backup(ctx context.Context) (logmgr.BackupStatus, error)
	// SetBackupOptions is [logmgr.Log.SetBackupOptions].
	SetBackupOptions(ctx context.Context, opts logmgr.BackupOptions) error
}

// An Admin runs commands on a log or a store. Make one for each, and share it. Once it is in use, its methods may be
// called concurrently.
type Admin struct {
	log      *logmgr.Log
	store    *store.Store // nil for a plain log
	initial  logmgr.Map
	commands []Command
	defining chan struct{} // held from looking at a definition until it is changed

	attributes []QueueAttributes
	guardUnit  func(xid string) error
	router     Router
}

var (
	errNoStore   = errors.New("this log has no store, and so no queues, page sets or buffer pools")
	errSuspended = errors.New("the log is suspended; first run RESUME QMGR LOG")
)

// New returns an Admin for a store. The settings that the log has now count as its initial ones.
func New(s *store.Store) *Admin {
	a := NewForLog(s.Log())
	a.store = s
	return a
}

// NewForLog is [New] for a log that has no store.
func NewForLog(log *logmgr.Log) *Admin {
	a := &Admin{log: log, initial: log.Map(), defining: make(chan struct{}, 1)}
	a.Add(slices.Concat(a.logCommands(), a.unitCommands(), a.queueCommands(), a.pageSetCommands(), a.structureCommands())...)
	return a
}

// Add adds commands, each in place of any with the same verb and object. Call it before the Admin is in use.
func (a *Admin) Add(commands ...Command) {
	for _, c := range commands {
		a.commands = append(slices.DeleteFunc(a.commands, func(old Command) bool { return old.title() == c.title() }), c)
	}
}

// Status implements [Target]. It never fails.
func (a *Admin) Status(context.Context) (Status, error) { return StatusOf(a.log, a.store), nil }

// Execute implements [Target]. Its error is always nil. A change is durable when the reply says [OK].
func (a *Admin) Execute(ctx context.Context, command string) (Reply, error) {
	words, err := mqsc.Parse(command)
	if err != nil {
		return syntaxReply(err), nil
	}
	return a.execute(ctx, words), nil
}

func (a *Admin) execute(ctx context.Context, words []mqsc.Word) Reply {
	c, wrong := a.find(words)
	if wrong != nil {
		return syntaxReply(wrong)
	}
	request, reply := c.bind(words[1], words[2:])
	switch {
	case reply.Outcome != OK:
		return reply
	case c.NeedsStore && a.store == nil:
		ofGroup := c.Object == "CFSTRUCT" || request.shared()
		reply.WantsStore = !ofGroup && (c.Verb == "DEFINE" || c.Verb == "ALTER" && slices.Contains([]string{"BUFFPOOL", "PSID", "QMGR"}, c.Object))
		return reply.fail(errNoStore)
	case !slices.Contains([]string{"DISPLAY", "SUSPEND", "RESUME"}, c.Verb) && a.log.Health().Suspended:
		// It would wait, and a script would never reach its RESUME.
		return reply.fail(errSuspended)
	}
	var err error
	if c.List != nil {
		reply.Objects, err = request.display(ctx, c)
	} else {
		err = c.Run(ctx, request)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted while waiting, perhaps for a transaction; see DISPLAY CONN(*)")
	}
	if err != nil {
		return reply.fail(err)
	}
	return reply
}

// Exclusive wraps a command that reads a definition and then changes it, so that two cannot interleave.
func (a *Admin) Exclusive(run func(context.Context, *Request) error) func(context.Context, *Request) error {
	return func(ctx context.Context, r *Request) error {
		return a.exclusively(ctx, func() error { return run(ctx, r) })
	}
}

func (a *Admin) exclusively(ctx context.Context, do func() error) error {
	select {
	case a.defining <- struct{}{}:
		defer func() { <-a.defining }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}
