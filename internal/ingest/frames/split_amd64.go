//go:build !purego

package frames

// transposeEights moves eight 16-bit parts of each of n frames, a positive multiple of eight, to their lanes. It
// writes the last lane first.
//
//go:noescape
func transposeEights(sorted *byte, lanes *[8]int, frames *byte, n, stride int)

// splitShorts does [gather] for all lanes of frames that have only 16-bit parts. It returns how many of n frames it did.
func splitShorts(sorted, frames []byte, laneBytes, frameBytes, n int) (done int) {
	const loadBytes = 16 // may reach past a frame's end
	if done = min(n, (len(frames)-loadBytes)/frameBytes) &^ 7; done <= 0 {
		return 0
	}
	parts := frameBytes / 2
	_ = sorted[(parts-1)*laneBytes+2*done-1]
	for first := 0; first < parts; first += 8 {
		var lanes [8]int
		for i := range lanes {
			lanes[i] = min(first+i, parts-1) * laneBytes // The last lane overwrites what lay past the frame.
		}
		transposeEights(&sorted[0], &lanes, &frames[2*first], done, frameBytes)
	}
	return done
}
