package find

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

func TestAListGivesBackWhatItWasGiven(t *testing.T) {
	list := &List{formats: allFormats()}
	inputs := []*Input{
		{File: raw.NewFile("a.zip/b.csv", "/scratch/b.csv", ""), Size: 1 << 40, Format: list.formats[5], match: raw.Likely},
		{File: raw.NewFile("a.zip/c.png", "/scratch/c.png", ""), foreign: errUnknownFormat},
		{File: raw.NewFile("a.zip/d", "/scratch/d", "")},
		{File: raw.NewFile("e.zip", "/scratch/other", ""), argument: 1, named: true, Err: os.ErrPermission},
	}
	for _, in := range inputs {
		list.add(in)
	}
	if got := slices.Collect(list.All()); !reflect.DeepEqual(got, inputs) {
		t.Errorf("got %+v", got)
	}
}

func TestASpoolKeepsOrderAcrossBatches(t *testing.T) {
	list := &List{scratch: t.TempDir()}
	for i := range 2*spoolBatch + 1 {
		list.add(&Input{File: raw.NewFile(fmt.Sprint(i), fmt.Sprint(i), ""), Size: int64(i % 3)})
	}
	want := slices.Collect(list.All())
	files, err := list.Spool()
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	var got []*Input
	if err := files.Each(func(in *Input) bool { got = append(got, in); return true }); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d files, %v", len(got), err)
	}
}
