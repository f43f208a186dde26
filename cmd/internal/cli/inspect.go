package cli

import (
	"github.com/spf13/cobra"

	"example.com/reclog/archive/s3"
	"example.com/reclog/logmgr"
)

// Inspect opens a log for reading, wherever its archives are.
func Inspect(cmd *cobra.Command, dir string) (*logmgr.Inspector, error) {
	return logmgr.Inspect(dir, logmgr.InspectOptions{Logger: Logger(cmd), OpenArchive: s3.Open})
}
