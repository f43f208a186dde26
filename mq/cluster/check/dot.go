package check

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// WriteDot draws the clusters for Graphviz. A full repository has a double border, a manual sender is a solid arrow
// and an automatic one dotted, faults are red, and a queue manager that could not be judged is orange.
func (r Report) WriteDot(w io.Writer) error {
	faults := map[route][]string{}
	for _, f := range r.Findings {
		from := route{f.Cluster, f.QueueManager, ""}
		if len(f.Channels) == 0 {
			faults[from] = append(faults[from], f.Name)
		}
		for _, from.channel = range f.Channels {
			faults[from] = append(faults[from], f.Name)
		}
	}
	byName := map[string][]Cluster{}
	for _, c := range r.Clusters {
		byName[c.Name] = append(byName[c.Name], c)
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "digraph clusters {\n  label=%s; node [shape=box];\n", dotText(string(r.Verdict)))
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		fmt.Fprintf(out, "  subgraph cluster_%d {\n    label=%s;\n", i, dotText(name))
		drawCluster(out, i, byName[name], faults)
		fmt.Fprintln(out, "  }")
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// A route is a sender of a queue manager in a cluster or, with no channel, the queue manager itself.
type route struct{ cluster, from, channel string }

func drawCluster(out io.Writer, number int, views []Cluster, faults map[route][]string) {
	ids := map[string]string{} // a queue manager has a node in each of its clusters
	node := func(name string) string {
		if ids[name] == "" {
			ids[name] = fmt.Sprintf("n%d_%d", number, len(ids))
			fmt.Fprintf(out, "    %s [label=%s];\n", ids[name], dotText(name))
		}
		return ids[name]
	}
	for _, c := range views {
		local := node(c.QueueManager)
		if names := faults[route{c.Name, c.QueueManager, ""}]; names != nil {
			fmt.Fprintf(out, "    %s [color=red, fontcolor=red, xlabel=%s];\n", local, dotText(names...))
		} else if c.Verdict == CannotJudge {
			fmt.Fprintf(out, "    %s [color=orange, xlabel=%s];\n", local, dotText(string(CannotJudge)))
		}
		for _, e := range c.Entries {
			to := node(e.Name)
			if e.QMType == full && e.DefType != pending { // until it answers, a target is only presumed full
				fmt.Fprintf(out, "    %s [peripheries=2];\n", to)
			}
			if to == local {
				continue
			}
			style := "dotted"
			if e.manual() {
				style = "solid"
			}
			if names := faults[route{c.Name, c.QueueManager, e.Channel}]; names != nil {
				style += ", color=red, fontcolor=red, label=" + dotText(names...)
			}
			fmt.Fprintf(out, "    %s -> %s [style=%s];\n", local, to, style)
		}
	}
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotText(lines ...string) string {
	return `"` + dotEscapes.Replace(strings.Join(lines, "\n")) + `"`
}
