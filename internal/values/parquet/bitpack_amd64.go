//go:build !purego

package parquet

import "golang.org/x/sys/cpu"

// unpackPlan moves each of eight packed values into a 32-bit lane.
type unpackPlan struct {
	bytes  [32]byte // the four bytes that each lane takes
	shifts [8]uint32
	mask   uint32
}

var unpackPlans = func() (plans [16]unpackPlan) {
	for width := range plans {
		plan := &plans[width]
		plan.mask = 1<<width - 1
		for lane := range plan.shifts {
			plan.shifts[lane] = uint32(lane * width % 8)
			for i := range 4 {
				plan.bytes[4*lane+i] = byte(min(15, lane*width/8+i))
			}
		}
	}
	return plans
}()

// unpackSixteens unpacks a positive number of groups of 16 values. It reads 16 bytes from the start of every eighth.
//
//go:noescape
func unpackSixteens(dst *uint16, src *byte, groups, width int, plan *unpackPlan)

// unpackVectorised unpacks leading values of fewer than 16 bits, and returns how many: a multiple of 8.
func unpackVectorised(dst []uint16, src []byte, width uint) int {
	if !cpu.X86.HasAVX2 || width == 0 {
		return 0
	}
	groups := min(len(dst)/16, (len(src)-16)/int(2*width))
	if groups <= 0 {
		return 0
	}
	unpackSixteens(&dst[0], &src[0], groups, int(width), &unpackPlans[width])
	return 16 * groups
}
