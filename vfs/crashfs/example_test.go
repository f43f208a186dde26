package crashfs_test

import (
	"errors"
	"fmt"
	"strings"

	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// save replaces a file so that a crash leaves either the old contents or the new.
func save(fsys vfs.FS, name, text string) error {
	f, err := fsys.Open(name+".new", vfs.Write|vfs.Create)
	if err != nil {
		return err
	}
	_, err = f.WriteAt([]byte(text), 0)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(name+".new", name); err != nil {
		return err
	}
	return fsys.SyncDir("/")
}

// Cut the power at every step of an update, and see what each cut leaves.
func Example() {
	disk := crashfs.New(1)
	if err := save(disk.FS(), "/motto", "old"); err != nil {
		panic(err)
	}

	var saveErr error
	for step, left := range disk.EveryStep(func(fsys vfs.FS) { saveErr = save(fsys, "/motto", "new") }) {
		text, _ := left.ReadFile("/motto")
		sound := string(text) == "new" || string(text) == "old" && saveErr != nil
		fmt.Printf("step %d: acknowledged %t, sound %t\n", step, saveErr == nil, sound)
	}
	// Output:
	// step 1: acknowledged false, sound true
	// step 2: acknowledged false, sound true
	// step 3: acknowledged false, sound true
	// step 4: acknowledged false, sound true
	// step 5: acknowledged false, sound true
	// step 6: acknowledged true, sound true
}

func ExampleDisk_SetHook() {
	disk := crashfs.New(1)
	disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Sync && strings.HasSuffix(op.Path, ".new") {
			return crashfs.Fault{Err: crashfs.ErrIO}
		}
		return crashfs.Fault{}
	})
	fmt.Println(errors.Is(save(disk.FS(), "/motto", "new"), crashfs.ErrIO))
	// Output: true
}
