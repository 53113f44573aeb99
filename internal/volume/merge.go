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

// severalLicenses is the licence URL of a collection whose description lists those of its volumes.
const severalLicenses = "urn:timeloom:see-description"

// mergeCards returns the card of a collection. One of several works claims no more rights than each of them gives.
func mergeCards(ctx context.Context, readers []*release.Reader, roots works, name string) timef.Card {
	cards := each(readers, standaloneCard)
	card := cards[0]
	if len(roots) == 1 {
		card.DatasetID = partID(roots[0], name)
		return card
	}
	merged := timef.Card{Name: name, License: card.License, LicenseURL: card.LicenseURL, Access: (&timef.Manifest{Card: card, Lineage: cards}).EffectiveAccess()}
	var descriptions, citations []string
	for _, other := range cards {
		merged.Domains, merged.Tags = addNew(merged.Domains, other.Domains...), addNew(merged.Tags, other.Tags...)
		terms := strings.Join(addNew(nil, other.License, other.LicenseURL, other.SourceURL, other.AccessURL), ", ")
		descriptions, citations = addNew(descriptions, fmt.Sprintf("%s (%s): %s", other.Name, terms, other.Description)), addNew(citations, other.Citation)
		if other.License != card.License || other.License == "other" && other.LicenseURL != card.LicenseURL {
			merged.License, merged.LicenseURL = "other", severalLicenses
		}
		if other.Access == merged.Access && merged.AccessURL == "" {
			merged.AccessURL = other.AccessURL
		}
	}
	if merged.LicenseURL == severalLicenses {
		progress.Note(ctx, `the works differ in licence, so the collection's is "other", and its description lists theirs`)
	}
	merged.Description, merged.Citation = strings.Join(descriptions, "\n\n"), strings.Join(citations, "\n\n")
	return merged
}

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
