package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/reclog/mq/cluster/check"
)

var clusterCheckSuite = suite{
	name:       "cluster-check",
	title:      "reading, judging and reporting 100,000 entries of DISPLAY CLUSQMGR",
	contenders: []contender{{name: reclogName}},
	examine:    examineClusterCheck,
}

func examineClusterCheck(_ context.Context, s site) ([]verdict, error) {
	const membersEach = 100
	clusters := max(1, s.scaled(1000))
	paste := clusterPaste(clusters, membersEach)
	seconds, err := s.medianOf(func() (float64, error) {
		var in check.Input
		start := time.Now()
		err := in.Read("paste", bytes.NewReader(paste))
		report := in.Check()
		if err := errors.Join(err, report.WriteText(io.Discard)); err != nil {
			return 0, err
		}
		if report.Verdict != check.Faulty || len(report.Findings) != clusters {
			return 0, fmt.Errorf("the verdict is %q, with %d findings of %d", report.Verdict, len(report.Findings), clusters)
		}
		return time.Since(start).Seconds(), nil
	})
	what := fmt.Sprintf("time for %d entries, %d MiB", clusters*membersEach, len(paste)/mib)
	return []verdict{figure(what, seconds, "s").under(1)}, err
}

// clusterPaste is runmqsc's output on a full repository that lacks one sender in each cluster.
func clusterPaste(clusters, membersEach int) []byte {
	paste := []byte("Starting MQSC for queue manager QM0.\n\n     1 : DISPLAY CLUSQMGR(*) CONNAME DEFTYPE QMTYPE STATUS\n")
	kinds := [][2]string{{"CLUSRCVR", "REPOS"}, {"CLUSSDRB", "REPOS"}, {"CLUSSDRA", "REPOS"}, {"CLUSSDRA", "NORMAL"}}
	for c := range clusters {
		for m := range membersEach {
			kind := kinds[min(m, len(kinds)-1)]
			paste = fmt.Appendf(paste, "AMQ8441I: Display Cluster Queue Manager details.\n   %-40sCHANNEL(C%d.QM%d)\n"+
				"   %-40sCONNAME(host%[3]d(1414))\n   DEFTYPE(%[5]s)%23[6]sQMTYPE(%[7]s)\n   STATUS(RUNNING)\n",
				fmt.Sprintf("CLUSQMGR(QM%d)", m), c, m, fmt.Sprintf("CLUSTER(C%d)", c), kind[0], "", kind[1])
		}
	}
	return paste
}
