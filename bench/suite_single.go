package main

var singleSuite = suite{
	name:       "single",
	title:      "durable commits from one writer",
	cells:      []cell{{1, 128, 0}, {1, 4 * kib, 0}, {1, 18 * kib, 0}, {1, 64 * kib, 0}},
	takes:      lone,
	contenders: committers,
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			if peer := c.bestPeer(); peer != nil {
				verdicts = append(verdicts, against(c, peer).atLeast(1.1))
			}
			if device := c.device(); device != nil && c.Bytes == 128 {
				verdicts = append(verdicts, against(c, device).atLeast(0.95))
			}
		}
		return verdicts
	},
}
