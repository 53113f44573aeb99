package column_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timeloom/timeloom/internal/volume/column"
)

func rewrite(t *testing.T, text string, opts column.Options, translate func(string) string) (string, error) {
	var out strings.Builder
	err := column.Rewrite(t.Context(), &out, strings.NewReader(text), func(_ context.Context, values []string) ([]string, error) {
		for i, value := range values {
			values[i] = translate(value)
		}
		return values, nil
	}, opts)
	return out.String(), err
}

func lookUp(value string) string {
	return map[string]string{"1": "10", "2": "20", "a": "x,y", "k": "007"}[value]
}

var cases = []struct {
	name, in, want string
	opts           column.Options
}{
	{"lines", "1\r\n\n 2 \n3\n1", "10\r\n\n 20 \n\n10\n", column.Options{}},
	{"commas", "p,id\n0.5,1\n\"a,\"\"b\nc\",2\n5\" disk,a\n,\n0,3\n1,", "p,id\n0.5,10\n\"a,\"\"b\nc\",20\n5\" disk,\"x,y\"\n,\n0,\n1,", column.Options{Name: "id"}},
	{"a spreadsheet", "\ufeffRun 7;;\r\n\"ID\";p;\r\n\"1\";0,5;\r\n2;1,5;;\r\n", "\ufeffRun 7;;\r\n\"ID\";p;\r\n\"10\";0,5;\r\n20;1,5;;\r\n", column.Options{Name: "id"}},
	{"tabs in UTF-16", "\xff\xfep\x00\t\x00i\x00\r\x00\t\x001\x00", "p\ti\r\t10", column.Options{Name: "i"}},
	{"one column", "id\n3\n1\n", "id\n\"\"\n10\n", column.Options{Name: "id"}},
	{"dropping", "id, p\n3, a\n1, b\n", "id, p\n10, b\n", column.Options{Name: "id", DropUnmatched: true}},
	{
		"JSON Lines",
		"{\"p\": NaN, \"x\": {\"id\": 2}, \"id\": 1}\n\n{\"id\":\"2\"}\n{\"id\": 3 }\n{\"id\": null}\n{\"id\": \"k\"}",
		"{\"p\": NaN, \"x\": {\"id\": 2}, \"id\": 10}\n\n{\"id\":\"20\"}\n{\"id\": null }\n{\"id\": null}\n{\"id\": \"007\"}",
		column.Options{Name: "id"},
	},
}

func TestOnlyTheColumnChanges(t *testing.T) {
	for _, c := range cases {
		if got, err := rewrite(t, c.in, c.opts, lookUp); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
	const rows = 40_000
	if got, err := rewrite(t, "id\n"+strings.Repeat("1\n\n2\n", rows), column.Options{Name: "id"}, lookUp); got != "id\n"+strings.Repeat("10\n\n20\n", rows) {
		t.Errorf("several batches come out wrong: %v", err)
	}
}

func TestUnclearFilesAreRefused(t *testing.T) {
	for in, want := range map[string]string{
		"":                     "no header names",
		"node,p\n1,2\n":        `the first row is "node,p"`,
		"id,id\n1,2\n":         "line 1: two columns",
		"id,p\nr1,1,0.5\n":     "line 2: the row has 3 cells, and the header 2",
		"p,id\n1\n":            "line 2: the row has 1 cells",
		"id,p\n1,\"open\n2,\n": "ends inside a quoted cell",
		"{\"id\":1}\n[1]\n":    "line 2: each line must be a JSON object",
		"{\"node\":1}\n":       `has no key "id"`,
	} {
		_, err := rewrite(t, in, column.Options{Name: "id"}, lookUp)
		assert.ErrorContains(t, err, want, in)
	}
}

// FuzzRewrite checks that rewriting a file leaves it one whose column holds the new values.
func FuzzRewrite(f *testing.F) {
	for _, c := range cases {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		opts, written, read := column.Options{Name: "id"}, 0, 0
		out, err := rewrite(t, in, opts, func(string) string { written++; return "7" })
		if err != nil {
			return
		}
		_, err = rewrite(t, out, opts, func(value string) string {
			if value == "7" {
				read++
			}
			return value
		})
		if err != nil || read != written {
			t.Fatalf("%q has %d of %d new values: %v", out, read, written, err)
		}
	})
}
