package check

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// A Verdict sums up a cluster, or a whole report.
type Verdict string

// The verdicts. A doubt makes the verdict CannotJudge even beside findings, since there may be more.
const (
	Sound       Verdict = "sound"
	Faulty      Verdict = "faulty"
	CannotJudge Verdict = "cannot judge"
)

// A Role is what a queue manager is in one cluster. It is empty if the input does not tell.
type Role string

// The roles.
const (
	FullRepository    Role = "full repository"
	PartialRepository Role = "partial repository"
)

var roles = map[string]Role{full: FullRepository, partial: PartialRepository}

// A Report is the outcome of a check. All its strings are printable: other bytes of the input are escaped.
type Report struct {
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings"`
	Doubts   []Doubt   `json:"doubts"`
	Clusters []Cluster `json:"clusters"`
}

// A Cluster is one cluster as one queue manager sees it.
type Cluster struct {
	Name         string   `json:"name"`
	QueueManager string   `json:"queue_manager"`
	Role         Role     `json:"role,omitempty"`
	Verdict      Verdict  `json:"verdict"`
	Entries      []*Entry `json:"entries"`
}

// A Finding is one fault in the manual senders of a queue manager.
type Finding struct {
	Name         string    `json:"name"`
	Cluster      string    `json:"cluster"`
	QueueManager string    `json:"queue_manager"`
	Partners     []string  `json:"partners"` // the queue managers at the far end
	Channels     []string  `json:"channels"` // one for each partner
	Why          string    `json:"why"`
	Commands     []Command `json:"commands"` // to be run after those of the findings before
	Note         string    `json:"note,omitempty"`
}

// A Command is one step in mending a fault.
type Command struct {
	QueueManager string `json:"queue_manager"` // on which to run it
	MQSC         string `json:"mqsc"`
	Placeholders bool   `json:"placeholders,omitempty"` // it has <text> to fill in
}

// A Doubt is a reason why some of the input cannot be judged.
type Doubt struct {
	QueueManager string `json:"queue_manager,omitempty"`
	Cluster      string `json:"cluster,omitempty"`
	Reason       string `json:"reason"`
	Run          string `json:"run"` // the command whose output would settle it
}

func (r *Report) doubt(local, cluster, reason string) {
	r.Doubts = append(r.Doubts, Doubt{local, cluster, reason, Display})
}

// WriteJSON writes the report as one object.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// WriteText writes a line for each cluster of each queue manager, then the findings, then the doubts.
func (r Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, c := range r.Clusters {
		fmt.Fprintf(out, "%s%s: %s\n", place(c.QueueManager, c.Name), optional(" (", string(c.Role), ")"), c.Verdict)
	}
	for _, f := range r.Findings {
		fmt.Fprintf(out, "\n%s: %s%s\n", f.Name, place(f.QueueManager, f.Cluster), optional(", to ", strings.Join(f.Partners, ", "), ""))
		paragraph(out, f.Why)
		for i, c := range f.Commands {
			if i == 0 || c.QueueManager != f.Commands[i-1].QueueManager {
				fmt.Fprintf(out, "  Run on %s:\n", c.QueueManager)
			}
			fmt.Fprintf(out, "    %s\n", c.MQSC)
		}
		paragraph(out, f.Note)
	}
	for _, d := range r.Doubts {
		fmt.Fprintf(out, "\n%s%s: %s.\n  Check the whole output of:\n    %s\n", CannotJudge, optional(" ", place(d.QueueManager, d.Cluster), ""), d.Reason, d.Run)
	}
	return out.Flush()
}

func place(local, cluster string) string { return local + optional(" in cluster ", cluster, "") }

func optional(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// paragraph writes text indented, in lines that fit a terminal.
func paragraph(out io.Writer, text string) {
	const columns = 80
	line := " "
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > columns && line != " " {
			fmt.Fprintln(out, line)
			line = " "
		}
		line += " " + word
	}
	if line != " " {
		fmt.Fprintln(out, line)
	}
}
