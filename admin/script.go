package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/report"
)

// Counts says how a script went.
type Counts struct {
	Read         int
	SyntaxErrors int
	Failed       int
}

// RunScript runs the MQSC commands of a script in turn, and writes their replies and the closing counts to out. It
// goes on past a command that fails, and stops at END, EXIT or QUIT. With a prompt it is for a terminal, and echoes
// no commands. An error means that the rest of the script was not run.
func RunScript(ctx context.Context, t Target, script io.Reader, out io.Writer, prompt string) (Counts, error) {
	p := printer{out: out}
	var n Counts
	err := n.run(ctx, t, script, &p, prompt)
	p.line("MQSC commands read: %d. With a syntax error: %d. Valid but not processed: %d.", n.Read, n.SyntaxErrors, n.Failed)
	return n, cmp.Or(err, p.err)
}

func (n *Counts) run(ctx context.Context, t Target, script io.Reader, p *printer, prompt string) error {
	p.write(prompt)
	for s, err := range mqsc.Statements(script) {
		if err != nil || s.Err == nil && slices.Contains([]string{"END", "EXIT", "QUIT"}, strings.ToUpper(s.Text)) {
			return err
		}
		if prompt == "" {
			p.line("%6d : %s", s.Line, s.Text)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if p.err != nil { // change nothing that nobody would be told of
			// Only the text is passed on: a closed pipe ends a command quietly, which would hide that some were not run.
			return fmt.Errorf("line %d and those after it were not run: %s", s.Line, p.err.Error())
		}
		n.Read++
		var reply Reply
		if s.Err != nil {
			reply = syntaxReply(s.Err)
		} else if reply, err = t.Execute(ctx, s.Text); err != nil {
			n.Failed++
			return fmt.Errorf("line %d: %w", s.Line, err)
		}
		switch reply.Outcome {
		case SyntaxError:
			n.SyntaxErrors++
		case Failed:
			n.Failed++
		}
		p.reply(s.Text, reply)
		p.write(prompt)
	}
	return nil
}

// A printer writes text that is safe on a terminal, up to its first error.
type printer struct {
	out io.Writer
	err error
}

func (p *printer) write(text string) {
	if p.err == nil && text != "" {
		_, p.err = io.WriteString(p.out, text)
	}
}

func (p *printer) line(format string, args ...any) {
	p.write(report.Printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")) + "\n")
}

func (p *printer) reply(command string, r Reply) {
	for _, o := range r.Objects {
		p.line("CSQM201I %s details", r.Command)
		p.object(o)
	}
	if r.Outcome == OK && len(r.Objects) == 0 && strings.HasPrefix(r.Command, "DISPLAY ") {
		p.line("CSQM297I Nothing matches.")
	}
	for _, warning := range r.Warnings {
		p.line("Warning: %s.", warning)
	}
	for _, fault := range r.Errors {
		p.line("Error: %s.", fault.Reason)
		if fault.Offset >= 0 {
			p.point(command, fault.Offset)
		}
	}
	switch r.Outcome {
	case OK:
		p.line("CSQ9022I %s completed.", r.Command)
	case Failed:
		p.line("CSQ9023E %s failed.", r.Command)
	case SyntaxError:
		p.line("AMQ8405I The command has a syntax error, and was not run.")
	}
}

// object sets attributes in two columns. One that is too wide for a column gets a line to itself.
func (p *printer) object(o Object) {
	const column = 40
	cell := func(i int) string { return o[i].Key + "(" + o[i].Value + ")" }
	for i := 0; i < len(o); i++ {
		if i+1 < len(o) && len(cell(i)) < column && len(cell(i+1)) < column {
			p.line("   %-*s%s", column, cell(i), cell(i+1))
			i++
		} else {
			p.line("   %s", cell(i))
		}
	}
}

// point shows the part of a command around an offset, with a caret under that.
func (p *printer) point(command string, offset int) {
	const runesBefore, runesAfter = 44, 30
	shown := func(text string) []rune { return []rune(report.Printable(strings.ReplaceAll(text, "\t", " "))) }
	offset = min(offset, len(command))
	before := shown(command[max(0, offset-runesBefore*utf8.UTFMax):offset])
	after := shown(command[offset:min(len(command), offset+runesAfter*utf8.UTFMax)])
	before, after = before[max(0, len(before)-runesBefore):], after[:min(len(after), runesAfter)]
	p.write(fmt.Sprintf("   %s%s\n   %*s\n", string(before), string(after), len(before)+1, "^"))
}
