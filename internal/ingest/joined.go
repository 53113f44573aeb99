package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
	"github.com/timeloom/timeloom/timef"
)

// joined are the tables of an import whose rows may continue each other. They are read as one input, in the place of the first.
type joined struct {
	inputs  []*find.Input
	options raw.Options
	// parts is set by the reader.
	parts []*table.Part
}

func isSoundTable(in *find.Input) bool { return find.IsPlainTable(in.Format) && in.Fault() == nil }

// shardName is that of the files into which Hugging Face's save_to_disk cuts one table.
var shardName = regexp.MustCompile(`^data-\d+-of-\d+\.arrow$`)

// gatherTables takes the tables out of the list if a flag, a column of keys or their names say that they belong together.
func (im *importer) gatherTables(ctx context.Context, inputs *find.List) *joined {
	group := &joined{options: *im.forFormats()}
	if im.Series == "" && !im.Concat && im.ConcatBy == "" {
		var first *find.Input
		tables, shards := 0, 0
		for in := range inputs.All() {
			if isSoundTable(in) {
				if first, tables = cmp.Or(first, in), tables+1; shardName.MatchString(in.File.Base()) {
					shards++
				}
			}
		}
		if tables < 2 {
			return nil
		}
		defer first.File.Close()
		hasColumns, hasKey := table.Glance(ctx, tablefile.NewPart(first.Format, first.File, &group.options), &group.options)
		if !hasKey && (!hasColumns || shards < tables) {
			if im.Pivot != "" {
				im.notes.Addf("each file makes a record of its own; --concat joins those that continue each other")
			}
			return nil
		} else if !hasKey {
			group.options.ConcatBy = facts.FolderField
		}
	}
	if group.inputs = inputs.Gather(isSoundTable); group.inputs == nil {
		return nil
	}
	return group
}

func (g *joined) startsWith(in *find.Input) bool {
	return g != nil && in.File.Name == g.inputs[0].File.Name
}

// readJoined passes on the records of all the tables. Its errors name their file.
func (im *importer) readJoined(ctx context.Context, r *reading, use func(*prepared) error) error {
	group := im.joined
	named := map[*table.Part][]raw.Field{}
	for _, in := range group.inputs {
		part := tablefile.NewPart(in.Format, in.File, &group.options)
		in.File.Progress, group.parts = r.File.Progress, append(group.parts, part)
		if named[part], part.Err = im.describeFile(in.File); part.Err != nil && !im.SkipBad {
			return fmt.Errorf("%s: %w", in.File.Name, part.Err)
		}
		part.Identity = im.identityOf(in.File, named[part])
	}
	// Most records come from the same files as the one before.
	var last []*table.Part
	var folder string
	var differing []raw.Field
	emit := func(record *raw.Record, parts []*table.Part) error {
		first := parts[0].File
		if !slices.Equal(parts, last) {
			last, folder, differing = parts, im.root.Below(first), differingFields(parts)
		}
		for _, field := range differing {
			if field.Name == facts.FolderField {
				folder = ""
			} else {
				r.File.Notef("the field %s differs between the files of one record, which therefore lacks it; --concat-by %[1]s keeps such files apart", field.Name)
			}
		}
		nameChannels(record.Channels, first)
		p, err := im.prepare(ctx, first, record, folder, named[parts[0]])
		if err != nil && im.SkipBad && ctx.Err() == nil {
			parts[0].Err = fmt.Errorf("one of its records: %w", err)
			return nil
		} else if p == nil || err != nil {
			return err
		}
		p.Fields = slices.DeleteFunc(p.Fields, func(field raw.Field) bool { return hasField(differing, field) })
		return use(p)
	}
	err := tablefile.Run(ctx, &table.Job{Parts: inOrderOfNumbers(group.parts), Options: &group.options, File: r.File, SkipBad: im.SkipBad, Emit: emit})
	if fault, ok := errors.AsType[*table.PartError](err); ok {
		return fmt.Errorf("%s: %w", fault.File.Name, raw.WithoutPath(err))
	} else if err != nil {
		return fmt.Errorf("%s and %s: %w", r.File.Name, cell.Count(len(group.inputs)-1, "other file"), err)
	}
	return nil
}

// identityOf returns the fields that keep a file's rows apart from others: its label, and those that pair it with
// a row of a table, unless that row says which files belong together.
func (im *importer) identityOf(f *raw.File, named []raw.Field) string {
	isGroup := func(field raw.Field) bool { return strings.EqualFold(field.Name, im.ConcatBy) }
	isGroupJoined := slices.ContainsFunc(f.Fields, isGroup) && !slices.ContainsFunc(named, isGroup)
	return fmt.Sprint(slices.DeleteFunc(slices.Clone(f.Fields), func(field raw.Field) bool {
		return !strings.EqualFold(field.Name, im.Label) && (isGroupJoined || !im.sources.PairsBy(field.Name))
	}))
}

// differingFields returns the fields of the first file that another lacks.
func differingFields(parts []*table.Part) []raw.Field {
	return slices.DeleteFunc(slices.Clone(parts[0].File.Fields), func(field raw.Field) bool {
		return !slices.ContainsFunc(parts, func(part *table.Part) bool { return !hasField(part.File.Fields, field) })
	})
}

func hasField(fields []raw.Field, field raw.Field) bool {
	return slices.ContainsFunc(fields, func(other raw.Field) bool {
		return other.Name == field.Name && reflect.DeepEqual(other.Value, field.Value)
	})
}

var digits = regexp.MustCompile(`\d+`)

// inOrderOfNumbers puts part2 before part10, unless the files were given in another order than that of their names.
func inOrderOfNumbers(parts []*table.Part) []*table.Part {
	if !slices.IsSortedFunc(parts, func(a, b *table.Part) int { return cmp.Compare(a.File.Name, b.File.Name) }) {
		return parts
	}
	padded := map[*table.Part]string{}
	for _, part := range parts {
		padded[part] = digits.ReplaceAllStringFunc(part.File.Name, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return slices.SortedStableFunc(slices.Values(parts), func(a, b *table.Part) int { return cmp.Compare(padded[a], padded[b]) })
}

// finishJoined adds what the tables have told to the summary, once their records are written.
func (im *importer) finishJoined(r *reading) error {
	if r.failure != nil {
		return timef.Errorf(timef.ErrInvalid, "%w", r.failure)
	}
	for i, part := range im.joined.parts {
		if part.Err != nil {
			im.summary.Skipped = append(im.summary.Skipped, summary.Skipped{File: part.File.Name, Reason: raw.WithoutPath(part.Err).Error()})
			continue
		}
		summary.CountFile(&im.summary, im.joined.inputs[i].Format.Name())
		im.notes.AddAll(im.root.Relative(part.File), part.File)
	}
	im.notes.AddAll("", r.File)
	return nil
}

func (g *joined) close() {
	for i := 0; g != nil && i < len(g.inputs); i++ {
		g.inputs[i].File.Close() // Scratch space is removed with the writer's in any case.
	}
}
