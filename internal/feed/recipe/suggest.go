package recipe

import (
	"fmt"
	"strings"
)

// Suggest returns a hint such as ` (did you mean "size"?)` if one of names is close to name, and else nothing.
func Suggest(name string, names []string) string {
	const longest = 64
	if len(name) > longest {
		return ""
	}
	typed := strings.ToLower(name)
	best, least := "", len(name)/3+1
	for _, candidate := range names {
		known := strings.ToLower(candidate[:min(len(candidate), longest)])
		distance := editDistance(typed, known)
		if min(len(typed), len(known)) >= 3 && (strings.HasPrefix(known, typed) || strings.HasPrefix(typed, known)) {
			distance = min(distance, 1)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(old[j+1], row[j], old[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Listed joins names for a message, leaving out those past the first two dozen.
func Listed(names []string) string {
	const most = 24
	if len(names) == 0 {
		return "none"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
