package logmgr_test

import (
	"context"
	"fmt"
	"os"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

// journal is the program in docs/log.md.
func journal(ctx context.Context, dir string) error {
	log, err := logmgr.Open(dir, logmgr.Options{}) // creates, or restarts
	if err != nil {
		return err
	}
	defer log.Close()

	at, err := log.Write(ctx, []byte("order 1042 paid")) // durable when it returns
	if err != nil {
		return err
	}
	for rec, err := range log.Records(ctx, 0) {
		if err != nil {
			return err
		}
		fmt.Printf("%v %s\n", rec.RBA, rec.Data)
	}
	return log.Release(ctx, at+1) // its space may be reused
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "journal")
	must(err)
	must(journal(context.Background(), dir))
	must(os.RemoveAll(dir))
	// Output: 0000000000000028 order 1042 paid
}

// A batch survives a power cut whole once any of it is forced. What was only appended need not.
func ExampleLog_AppendBatch() {
	ctx, disk := context.Background(), crashfs.New(1)
	log, err := logmgr.Open("/log", logmgr.Options{FS: disk.FS()})
	must(err)
	rbas, err := log.AppendBatch(ctx, nil, []byte("debit 30"), []byte("credit 30"))
	must(err)
	must(log.Force(ctx, rbas[0]))
	_, err = log.Append(ctx, []byte("never forced"))
	must(err)

	disk.PowerCut()
	_ = log.Close() // fails, but ends the dead log's goroutines

	log, err = logmgr.Open("/log", logmgr.Options{FS: disk.FS()})
	must(err)
	defer log.Close()
	for rec, err := range log.Records(ctx, 0) {
		must(err)
		fmt.Println(string(rec.Data))
	}
	// Output:
	// debit 30
	// credit 30
}

// A consumer keeps its place in a named hold, which also keeps what it has yet to read.
func ExampleLog_Follow() {
	ctx := context.Background()
	log, err := logmgr.Open("/log", logmgr.Options{FS: crashfs.New(1).FS()})
	must(err)
	defer log.Close()
	must(log.Hold(ctx, "mailer", 0))
	go func() {
		_, err := log.Write(ctx, []byte("welcome"))
		must(err)
	}()

	for rec, err := range log.Follow(ctx, log.Holds()[0].RBA) {
		must(err)
		fmt.Println(string(rec.Data))
		must(log.Hold(ctx, "mailer", rec.RBA+1))
		break
	}
	// Output: welcome
}
