package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"example.com/reclog/report"
)

// Logger returns a logger that prints warnings and errors on the command's standard error, a line each.
func Logger(cmd *cobra.Command) *slog.Logger {
	return slog.New(warnings{cmd: cmd})
}

type warnings struct {
	cmd   *cobra.Command
	attrs []slog.Attr
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h warnings) Handle(_ context.Context, r slog.Record) error {
	severity := "warning"
	if r.Level >= slog.LevelError {
		severity = "error"
	}
	line := fmt.Appendf(nil, "%s: %s: %s", h.cmd.Root().Name(), severity, r.Message)
	r = r.Clone()
	r.AddAttrs(h.attrs...)
	for attr := range r.Attrs {
		line = fmt.Appendf(line, "; %s: %s", attr.Key, attr.Value.Resolve())
	}
	_, err := fmt.Fprintln(h.cmd.ErrOrStderr(), report.Printable(reword(h.cmd, string(line))))
	return err
}

func (h warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup drops the group's name, which would only clutter a line meant for a person.
func (h warnings) WithGroup(string) slog.Handler { return h }
