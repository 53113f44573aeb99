package wfdb

import (
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

var (
	tag = regexp.MustCompile(`<([^<>]+)>:`)
	// A key does not end in a digit before a digit, as a clock time does, and is not the scheme of a URL.
	keyAndValue = regexp.MustCompile(`^(\pL[^:]{0,79}?)\s*:(\s.*|[^/].*|)$`)
	clockTime   = regexp.MustCompile(`^[^:]*\d:\d`)
)

// commentFields makes a field of each "key: value" and "<key>: value", and the list "comments" of the other lines.
func commentFields(comments []string) []raw.Field {
	var fields []raw.Field
	var others []string
	add := func(key, value string) {
		if value = strings.TrimSpace(value); value != "" {
			fields = append(fields, raw.Field{Name: key, Value: raw.Cell(value)})
		}
	}
	for _, comment := range comments {
		if tags := tag.FindAllStringSubmatchIndex(comment, -1); tags != nil && tags[0][0] == 0 {
			for i, at := range tags {
				end := len(comment)
				if i+1 < len(tags) {
					end = tags[i+1][0]
				}
				add(comment[at[2]:at[3]], comment[at[1]:end])
			}
		} else if parts := keyAndValue.FindStringSubmatch(comment); parts != nil && !clockTime.MatchString(comment) {
			add(parts[1], parts[2])
		} else if comment != "" {
			others = append(others, comment)
		}
	}
	if others != nil {
		fields = append(fields, raw.Field{Name: "comments", Value: others})
	}
	return fields
}
