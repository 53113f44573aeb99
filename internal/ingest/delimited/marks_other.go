//go:build !amd64 || purego

package delimited

func findMarks(words []uint64, text []byte, separator byte) { findMarksGo(words, text, separator) }
