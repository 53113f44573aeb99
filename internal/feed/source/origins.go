package source

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// Origins returns, by position, a name for each record that stays when more files are imported with it. An import's keys
// only count the records, so its records go by as few of the fields that name them as tell them apart, or else by their keys.
func (d *Dataset) Origins(ctx context.Context) ([]string, error) {
	namings, err := d.namings(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := d.ReadFacts(ctx, slices.Concat(namings...))
	if err != nil {
		return nil, err
	}
	origins := make([]string, d.Len())
	for position := range origins {
		origins[position] = d.Key(int32(position))
	}
	for _, fields := range namings {
		names, counts := make([]string, d.Len()), map[string]int{}
		for position := range names {
			names[position] = facts.nameBy(fields, position)
			counts[names[position]]++
		}
		for position, name := range names {
			if name != "" && counts[name] == 1 && origins[position] == catalog.GeneratedKey(d.ID(int32(position))) {
				origins[position] = name
			}
		}
	}
	return origins, nil
}

func (f *Facts) nameBy(fields []string, position int) (name string) {
	for _, field := range fields {
		if values := f.RecordField(field); values != nil && values[position] != nil {
			name += "/" + recipe.SpellByValue(values[position])
		}
	}
	return name
}

// namings returns the sets of fields that may name an imported record: those of its series, or its file and folder.
func (d *Dataset) namings(ctx context.Context) ([][]string, error) {
	var rules struct{ Series []string }
	if err := d.reader.ReadImportRules(ctx, &rules); err != nil {
		return nil, err
	}
	if rules.Series == nil {
		return [][]string{{"file"}, {"folder", "file"}}, nil
	}
	return [][]string{rules.Series}, nil
}
