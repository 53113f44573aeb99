package source

import (
	"context"
	"encoding/json"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// Origins returns, by position, a name for each record that stays when more files are imported with it. An import's keys
// only count the records, so its records go by their series, or else by their file. Later records of the same origin, and
// all others, go by their keys.
func (d *Dataset) Origins(ctx context.Context) ([]string, error) {
	names, err := d.originFields(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := d.ReadFacts(ctx, names)
	if err != nil {
		return nil, err
	}
	origins, isTaken := make([]string, d.Len()), map[string]bool{"": true}
	for position := range int32(d.Len()) {
		origin := ""
		for _, name := range names {
			if field := facts.RecordField(name); field != nil && field[position] != nil {
				origin += "/" + recipe.SpellByValue(field[position])
			}
		}
		if key := d.Key(position); isTaken[origin] || key != catalog.GeneratedKey(d.ID(position)) {
			origin = key
		}
		origins[position], isTaken[origin] = origin, true
	}
	return origins, nil
}

func (d *Dataset) originFields(ctx context.Context) ([]string, error) {
	properties, err := d.reader.Properties(ctx)
	var rules struct{ Series []string }
	if encoded := properties[release.ImportRulesProperty]; err == nil && encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &rules); err != nil {
			return nil, timef.Errorf(timef.ErrFormat, "the dataset's property %s: %w", release.ImportRulesProperty, err)
		}
	}
	if rules.Series == nil {
		return []string{"folder", "file"}, err
	}
	return rules.Series, nil
}
