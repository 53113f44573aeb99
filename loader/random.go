package loader

import "math/bits"

// Each use of a seed draws from a stream of its own. Changing a number here, or the arithmetic below, changes
// users' batches and needs a new stateVersion.
const (
	epochStream = iota + 1
	recordStream
	windowStream
	partStream
	roundStream
	splitStream
	operationStream
	shortBlockStream
	endlessStream
)

const golden = 0x9e3779b97f4a7c15

// scramble is the finaliser of SplitMix64, a bijection in which each input bit affects all output bits.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// derive makes a new key from a key and a number. The key is scrambled first, so that (k+1, n) and (k, n+1) are
// unrelated.
func derive(key uint64, n int64) uint64 { return scramble(scramble(key+golden) + uint64(n)*golden) }

func derive2(key uint64, stream, n int64) uint64 { return derive(derive(key, stream), n) }

// below maps a random word to [0, n).
func below(word uint64, n int64) int64 {
	high, _ := bits.Mul64(word, uint64(n))
	return int64(high)
}

const (
	// A Feistel network over very few bits is visibly uneven.
	largestExactShuffle = 32
	feistelRoundPairs   = 4
)

// permute returns where i goes in the permutation of [0, n) that key selects, in constant memory.
func permute(key uint64, i, n int64) int64 {
	if n <= largestExactShuffle {
		return traceFisherYates(key, i, n)
	}
	width := bits.Len64(uint64(n - 1))
	lowWidth := width / 2
	lowMask, highMask := uint64(1)<<lowWidth-1, uint64(1)<<(width-lowWidth)-1
	x := uint64(i)
	for {
		high, low, roundKey := x>>lowWidth, x&lowMask, key
		for range feistelRoundPairs {
			// Sums, unlike XOR, also reach the odd permutations.
			roundKey += golden
			high = (high + scramble(roundKey^low)) & highMask
			roundKey += golden
			low = (low + scramble(roundKey^high)) & lowMask
		}
		// Walking the cycle until it re-enters [0, n) keeps the map one to one. It takes under two turns on average.
		if x = high<<lowWidth | low; x < uint64(n) {
			return int64(x)
		}
	}
}

// traceFisherYates follows one index through the swaps of a shuffle.
func traceFisherYates(key uint64, i, n int64) int64 {
	for top := max(i, 1); top < n; top++ {
		other := below(scramble(key+uint64(top)*golden), top+1)
		switch i {
		case top:
			i = other
		case other:
			i = top
		}
	}
	return i
}
