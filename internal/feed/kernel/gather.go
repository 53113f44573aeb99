package kernel

import "unsafe"

// Gather collects copies from far apart in memory and makes them together, so that each source can be asked for early.
// They go past the processor's cache where they fill whole lines. Other goroutines may read them after a [Fence].
type Gather struct{ runs []run }

// A run is one copy. The assembly knows its layout.
type run struct {
	dst, src *float32
	n        int
}

// Add notes a copy of src, which must not change meanwhile, to the start of dst.
func (g *Gather) Add(dst, src []float32) {
	g.runs = append(g.runs, runOf(dst, src))
}

func runOf(dst, src []float32) run {
	return run{unsafe.SliceData(dst[:len(src)]), unsafe.SliceData(src), len(src)}
}

// Len returns the number of copies that wait.
func (g *Gather) Len() int { return len(g.runs) }

// Flush makes the copies.
func (g *Gather) Flush() {
	sendRuns(g.runs)
	clear(g.runs)
	g.runs = g.runs[:0]
}

// Send makes one such copy at once.
func Send(dst, src []float32) { sendRuns([]run{runOf(dst, src)}) }

func sendRunsGo(runs []run) {
	for _, r := range runs {
		copy(unsafe.Slice(r.dst, r.n), unsafe.Slice(r.src, r.n))
	}
}
