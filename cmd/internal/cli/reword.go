package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// packagePrefix matches the name with which a package starts its errors, at the start of any clause.
var packagePrefix = regexp.MustCompile(`(?m)(^|[:;] )(?:(?:logmgr|store|admin|qmgr): )+`)

// optionOf gives the field of logmgr.Options that each flag sets.
var optionOf = map[string]string{
	"data-sets": "DataSets", "size": "DataSetSize", "rba-bytes": "RBABytes", "start-rba": "StartRBA", "mirror": "MirrorDir",
	"archive": "Archive.To", "archive-mirror": "Archive.Mirror", "max-archives": "Archive.MaxArchives", "offload-every": "Archive.Every",
	"keep": "Backup.Keep", "keep-backups": "Backup.Keep", "every": "Backup.Every", "backup-every": "Backup.Every",
}

// reword puts a message that was written for a Go programmer in the terms of the command.
func reword(cmd *cobra.Command, message string) string {
	for flag, option := range optionOf {
		if cmd.Flags().Changed(flag) {
			message = strings.ReplaceAll(message, "option "+option+" ", "--"+flag+" ")
		}
	}
	return packagePrefix.ReplaceAllString(message, "$1")
}
