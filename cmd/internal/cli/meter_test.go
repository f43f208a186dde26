package cli

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressAppearsLateAndMakesWayForOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		m := startMeter(&screen, &screen, time.Second)
		fmt.Fprintln(m, "quick")
		m.Set("reading", 1<<30, 4<<30)
		time.Sleep(1500 * time.Millisecond)
		fmt.Fprintln(m, "slow")
		m.Stop()
		assert.Regexp(t, `^quick\n\rreading for 1s: 25% of 4.0 GiB\r {30}\rslow\n$`, screen.String())
	})
}
