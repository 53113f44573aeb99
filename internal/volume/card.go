package volume

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// standaloneCard returns a release's card without parents, and so with the strictest access of its ancestors.
func standaloneCard(r *release.Reader) timef.Card {
	manifest := r.Manifest()
	card := release.WritableCard(manifest.Card)
	card.Parents = nil
	for _, ancestor := range manifest.Lineage {
		if ancestor.Access == manifest.EffectiveAccess() && card.Access != ancestor.Access {
			card.Access, card.AccessURL = ancestor.Access, ancestor.AccessURL
		}
	}
	return card
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// partID returns the dataset ID of a volume or collection of a work.
func partID(work Work, name string) string {
	return work.datasetID() + "-" + notInID.ReplaceAllString(name, "_")
}

func (w Work) datasetID() string {
	id, _, _ := strings.Cut(w.Name, "@")
	return id
}

// severalLicenses is the licence URL of a collection whose description lists those of its volumes.
const severalLicenses = "urn:timeloom:see-description"

// mergeCards returns the card of a collection. One of several works claims no more rights than each of them gives.
func mergeCards(ctx context.Context, readers []*release.Reader, roots []Work, name string) timef.Card {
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
