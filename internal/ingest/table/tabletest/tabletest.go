// Package tabletest runs a format on a small file and describes the result in one line of text, which makes
// cases short to write and easy to compare.
package tabletest

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Case is a file and what reading it must give.
type Case struct {
	Name string
	// File is the file's name, if that matters.
	File, Content string
	Options       raw.Options
	// Want is the result of [Describe]. Note and Error are parts of a note, and of the error that is wanted instead.
	Want, Note, Error string
}

// Run checks each case.
func Run(t *testing.T, format raw.Format, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			f := File(t, c.File, []byte(c.Content))
			got, err := Describe(t, format, f, &c.Options)
			if c.Error != "" {
				if err == nil || !strings.Contains(err.Error(), c.Error) {
					t.Errorf("got %s\nand the error %v\nwant an error with %q", got, err, c.Error)
				}
				return
			}
			if err != nil || got != c.Want {
				t.Errorf("error %v\n got %s\nwant %s", err, got, c.Want)
			}
			if notes := fmt.Sprint(f.Notes()); !strings.Contains(notes, c.Note) {
				t.Errorf("no note has %q: %s", c.Note, notes)
			}
		})
	}
}

// File writes a file that lasts as long as the test.
func File(t testing.TB, name string, content []byte) *raw.File {
	t.Helper()
	if name == "" {
		name = "data"
	}
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	f := raw.NewFile(name, path, dir)
	t.Cleanup(func() { f.Close() })
	return f
}

// Describe reads a file and returns its records, parted by " || ". A record is its fields, its start, and then
// each axis followed by its channels:
//
//	id=a 2020-01-01 @1h temp[°C]:float64=1.5,_,2
//
// It fails the test if a record breaks the rules of [raw.Record].
func Describe(t testing.TB, format raw.Format, f *raw.File, opts *raw.Options) (string, error) {
	t.Helper()
	var records []string
	err := format.Read(t.Context(), f, opts, func(r *raw.Record) error {
		var parts []string
		if r.Split != "" {
			parts = append(parts, "split="+r.Split)
		}
		for _, field := range r.Fields {
			parts = append(parts, fmt.Sprintf("%s=%v", field.Name, field.Value))
		}
		if r.Start != nil && r.Zoneless {
			parts = append(parts, stamp.Zoneless.Format(*r.Start))
		} else if r.Start != nil {
			parts = append(parts, stamp.UTC.Format(*r.Start))
		}
		for i, channel := range r.Channels {
			if i == 0 || channel.Axis != r.Channels[i-1].Axis {
				parts = append(parts, describeAxis(t, channel.Axis, channel.Values.Len()))
			}
			parts = append(parts, describeChannel(t, channel))
		}
		records = append(records, strings.Join(parts, " "))
		return nil
	})
	return strings.Join(records, " || "), err
}

// longest is how many steps are described.
const longest = 1 << 20

func describeAxis(t testing.TB, axis *timef.Axis, n int64) string {
	if err := axis.Validate(n); err != nil || n == 0 {
		t.Fatalf("an axis of %d steps: %v", n, err)
	}
	switch {
	case axis.Kind == timef.AxisOrdinal:
		return "@order"
	case axis.Kind == timef.AxisRegular && axis.StartIndex > 0:
		return fmt.Sprintf("@%s+%d", describePeriod(axis.Period), axis.StartIndex)
	case axis.Kind == timef.AxisRegular:
		return "@" + describePeriod(axis.Period)
	}
	offsets, err := axis.Times(t.Context(), 0, min(n, longest))
	if err != nil || offsets[0] != axis.First || n <= longest && offsets[n-1] != axis.Last {
		t.Fatalf("offsets %v from %d to %d: %v", offsets, axis.First, axis.Last, err)
	}
	texts := make([]string, len(offsets))
	for i, offset := range offsets {
		if i > 0 && offset < offsets[i-1] {
			t.Fatalf("offsets fall: %v", offsets)
		}
		texts[i] = strings.Replace(" "+period.FormatLength(offset), " 0d", "0", 1)
	}
	return "@" + axis.CalendarStep + "(" + strings.ReplaceAll(strings.Join(texts, ","), " ", "") + ")"
}

func describePeriod(p timef.Period) string {
	if p.Den == 1 {
		return period.FormatLength(p.Num)
	}
	return period.Step{Period: p}.String()
}

func describeChannel(t testing.TB, channel raw.Channel) string {
	var texts []string
	// Short pieces show that reading from the middle works.
	for start, n := int64(0), min(channel.Values.Len(), longest); start < n; {
		end := min(n, 2*start+2)
		piece, err := channel.Values.Read(t.Context(), start, end)
		if err != nil || piece.DType() != channel.DType.Tensor() || piece.Len() != int(end-start) {
			t.Fatalf("%s, a %s, gives %v for steps %d to %d: %v", channel.Name, channel.DType, piece, start, end, err)
		}
		for i, data := 0, reflect.ValueOf(piece.Data()); i < piece.Len(); i++ {
			if piece.IsNull(i) {
				texts = append(texts, "_")
			} else {
				texts = append(texts, fmt.Sprint(data.Index(i)))
			}
		}
		start = end
	}
	if channel.Unit != "" {
		channel.Name += "[" + channel.Unit + "]"
	}
	return fmt.Sprintf("%s:%s=%s", channel.Name, channel.DType, strings.Join(texts, ","))
}

// Fuzz checks that no content makes a format panic or give a record that breaks the rules. The cases are its seeds.
func Fuzz(f *testing.F, format raw.Format, cases ...[]Case) {
	for _, group := range cases {
		for _, c := range group {
			f.Add([]byte(c.Content), uint8(len(c.Name)))
		}
	}
	options := []raw.Options{{}, {}, {Freq: "1d"}, {Series: "1"}, {Layout: "rows"}, {SkipBadRows: true}, {Time: "1,2"}, {Timezone: "Europe/Berlin", Freq: "1mo"}}
	f.Fuzz(func(t *testing.T, content []byte, choice uint8) {
		file := File(t, "", content)
		format.Detect(file, content[:min(len(content), raw.HeadBytes)])
		_, _ = Describe(t, format, file, &options[int(choice)%len(options)]) // most content is refused
	})
}
