package volume

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// addNew appends the items that are neither empty nor in the list.
func addNew(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func noteMixedAnnotations(ctx context.Context, readers []*release.Reader) {
	first := map[string]timef.AnnotationDescriptor{}
	var mixed []string
	for _, r := range readers {
		for _, descriptor := range r.Manifest().Schema.Annotations {
			if earlier, known := first[descriptor.Name]; !known {
				first[descriptor.Name] = descriptor
			} else if earlier != descriptor {
				mixed = addNew(mixed, descriptor.Name)
			}
		}
	}
	if len(mixed) > 0 {
		progress.Note(ctx, "the volumes differ in the type, unit or description of %s; all are kept as they are, which timenet reads but cannot edit", strings.Join(mixed, ", "))
	}
}

// A specTable lets different works use one spec type for different things. It holds the variants of each type.
type specTable map[string][]specVariant

type specVariant struct{ given, stored *timef.Spec }

// separate gives another type to each spec of a record that differs from the first of its type.
func (t specTable) separate(ctx context.Context, record *timef.Record) {
	for _, signal := range record.Signals() {
		given := signal.Spec
		at := slices.IndexFunc(t[given.Type], func(v specVariant) bool { return v.given != nil && v.given.Equal(given) })
		if at < 0 {
			at = len(t[given.Type])
			stored := new(*given)
			for n := 2; t[stored.Type] != nil; n++ {
				stored.Type = fmt.Sprintf("%s_%d", given.Type, n)
			}
			if stored.Type != given.Type {
				progress.Note(ctx, "the volumes have different specs of the type %q, so one becomes %q", given.Type, stored.Type)
				t[stored.Type] = []specVariant{{}} // taken
			}
			t[given.Type] = append(t[given.Type], specVariant{given, stored})
		}
		if stored := t[given.Type][at].stored; stored.Type != given.Type {
			release.RenameSpec(signal, stored.Type)
		}
	}
}
