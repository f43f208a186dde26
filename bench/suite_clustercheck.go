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
	clusters := max(1, int(1000*int64(s.dataSetBytes)/(64*mib)))
	paste := clusterPaste(clusters, membersEach)
	seconds := make([]float64, s.rounds)
	for i := range seconds {
		var in check.Input
		start := time.Now()
		err := in.Read("paste", bytes.NewReader(paste))
		report := in.Check()
		if err := errors.Join(err, report.WriteText(io.Discard)); err != nil {
			return nil, err
		}
		seconds[i] = time.Since(start).Seconds()
		if report.Verdict != check.Faulty || len(report.Findings) != clusters {
			return nil, fmt.Errorf("the verdict is %q, with %d findings of %d", report.Verdict, len(report.Findings), clusters)
		}
	}
	what := fmt.Sprintf("time for %d entries, %d MiB", clusters*membersEach, len(paste)/mib)
	return []verdict{figure(what, median(seconds), "s").under(1)}, nil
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
