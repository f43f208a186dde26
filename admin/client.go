package admin

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// A Client is a [Target] in another process. It is for one goroutine, and one queue, at a time. A context that ends
// during a call cancels that, and the Client is then good only for Close.
type Client struct {
	conn *net.UnixConn
	out  *gob.Encoder
	in   *gob.Decoder
}

// Dial connects to the program that has the log in dir open, and has called [Admin.Listen].
func Dial(dir string) (*Client, error) {
	folder, err := filepath.Abs(filepath.Join(dir, socketFolder))
	if err != nil {
		return nil, err
	}
	var conn *net.UnixConn
	err = withAddress(folder, func(addr *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, addr)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("admin: reach the log in %s: %w", dir, err)
	}
	return &Client{conn, gob.NewEncoder(conn), gob.NewDecoder(conn)}, nil
}

// Close ends the connection. Messages that were taken and not confirmed go back on their queue.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) call(ctx context.Context, request call) (ans answer, _ error) {
	if ctx.Err() != nil {
		return ans, context.Cause(ctx)
	}
	// Closing only our half cancels the call, and still lets us hear whether it took effect.
	defer context.AfterFunc(ctx, func() {
		_ = c.conn.CloseWrite()
		_ = c.conn.SetDeadline(time.Now().Add(lastAnswerWait))
	})()
	// The cause is not wrapped: a broken pipe here must not pass for that of the caller's own output.
	lost := func(err error) error {
		return errors.Join(context.Cause(ctx), errors.New("admin: lost the program that has the log open: "+err.Error()))
	}
	if err := c.out.Encode(request); err != nil {
		return ans, lost(err)
	}
	switch err := c.in.Decode(&ans); {
	case err != nil:
		return answer{}, fmt.Errorf("%w: %w", store.ErrUnknownOutcome, lost(err))
	case ans.Unknown:
		return ans, unknownError(ans.Err)
	case ans.Err != "" && ctx.Err() != nil:
		return ans, context.Cause(ctx)
	case ans.Err != "":
		return ans, errors.New(ans.Err)
	}
	return ans, nil
}

// An unknownError is the text of an error that matched [store.ErrUnknownOutcome] in the other process.
type unknownError string

func (e unknownError) Error() string { return string(e) }
func (unknownError) Unwrap() error   { return store.ErrUnknownOutcome }

// Execute implements [Target].
func (c *Client) Execute(ctx context.Context, command string) (Reply, error) {
	ans, err := c.call(ctx, call{Op: opExecute, Text: command})
	return ans.Reply, err
}

// Status implements [Target].
func (c *Client) Status(ctx context.Context) (status Status, _ error) {
	ans, err := c.call(ctx, call{Op: opStatus})
	if err == nil {
		err = json.Unmarshal(ans.Status, &status)
	}
	return status, err
}

// Backup implements [Target].
func (c *Client) Backup(ctx context.Context) (logmgr.BackupStatus, error) {
	ans, err := c.call(ctx, call{Op: opBackup})
	return ans.Backup, err
}

// SetBackupOptions implements [Target].
func (c *Client) SetBackupOptions(ctx context.Context, opts logmgr.BackupOptions) error {
	_, err := c.call(ctx, call{Op: opSetBackup, Backup: opts})
	return err
}

// OpenQueue implements [Target]. The queue takes the place of any that was opened before.
func (c *Client) OpenQueue(ctx context.Context, name string, create bool) (Queue, error) {
	if _, err := c.call(ctx, call{Op: opOpen, Text: name, Create: create}); err != nil {
		return nil, err
	}
	return remote{c}, nil
}

type remote struct{ client *Client }

func (r remote) Put(ctx context.Context, bodies [][]byte) (int, error) {
	ans, err := r.client.call(ctx, call{Op: opPut, Bodies: bodies})
	return ans.Count, err
}

func (r remote) Take(ctx context.Context) ([][]byte, error) {
	ans, err := r.client.call(ctx, call{Op: opTake})
	if ctx.Err() != nil { // they could not be confirmed
		return nil, context.Cause(ctx)
	}
	return ans.Bodies, err
}

func (r remote) Confirm() error {
	_, err := r.client.call(context.Background(), call{Op: opConfirm})
	return err
}
