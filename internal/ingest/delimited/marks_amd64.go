//go:build !purego

package delimited

import "golang.org/x/sys/cpu"

//go:noescape
func findMarksAVX2(words *uint64, n int, text *byte, separator byte)

func findMarks(words []uint64, text []byte, separator byte) {
	if cpu.X86.HasAVX2 {
		findMarksAVX2(&words[0], len(words), &text[:64*len(words)][0], separator)
	} else {
		findMarksGo(words, text, separator)
	}
}
