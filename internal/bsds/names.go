package bsds

import (
	"slices"
	"strconv"
	"strings"
)

const dataSetPrefix = "active."

var slotNames = [2]string{"bsds.1", "bsds.2"}

// RestoreMarker is the name of a file that is in a directory for as long as a restore into it is unfinished.
const RestoreMarker = "restore.unfinished"

// IsLogFile reports whether a name is that of a data set or a slot.
func IsLogFile(name string) bool { return isDataSetName(name) || isSlotName(name) }

func isSlotName(name string) bool { return slices.Contains(slotNames[:], name) }

func isDataSetName(name string) bool {
	digits, ok := strings.CutPrefix(name, dataSetPrefix)
	n, err := strconv.ParseUint(digits, 10, 16)
	return ok && err == nil && name == DataSet{Number: uint16(n)}.Name()
}

// IsClutter reports whether a name is one that file systems and their browsers leave about.
func IsClutter(name string) bool {
	return slices.Contains([]string{"lost+found", ".lock", ".DS_Store", ".gitkeep", ".keep", "System Volume Information", "$RECYCLE.BIN"}, name)
}
