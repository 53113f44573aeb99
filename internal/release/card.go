package release

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

var notInID = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// RefOfPath returns the release that a directory stands for, and the root of its registry, if it is named as one.
func RefOfPath(dir string) (ref timef.Ref, root string, ok bool) {
	name := filepath.Dir(dir)
	org := filepath.Dir(name)
	ref, err := timef.ParseRef(filepath.Base(org) + "/" + filepath.Base(name) + "@" + filepath.Base(dir))
	return ref, filepath.Dir(org), err == nil && ref.Version.String() == filepath.Base(dir)
}

// fillCard gives a card what it lacks. A target that ends in org/name/1.2.3 names the release.
func fillCard(card *timef.Card, target string) {
	ref, _, inRegistry := RefOfPath(target)
	if !inRegistry {
		name := strings.TrimLeft(notInID.ReplaceAllString(filepath.Base(target), "-"), ".-")
		ref = timef.Ref{DatasetID: "local/" + cmp.Or(name, "dataset"), Version: timef.Version{Major: 1}}
	}
	card.DatasetID, card.Version = cmp.Or(card.DatasetID, ref.DatasetID), cmp.Or(card.Version, ref.Version)
	if strings.TrimSpace(card.Name) == "" {
		_, card.Name, _ = strings.Cut(card.DatasetID, "/")
	}
	if strings.TrimSpace(card.Description) == "" {
		card.Description = card.Name
	}
	card.License, card.Access = cmp.Or(card.License, "other"), cmp.Or(card.Access, timef.AccessOpen)
	if card.License == "other" {
		card.LicenseURL = cmp.Or(card.LicenseURL, timef.LicenseNotGiven)
	}
}

// WritableCard turns a licence and domains that reading tolerates, and that timenet would refuse, into tags.
func WritableCard(card timef.Card) timef.Card {
	isKnown := func(license string, domains ...string) bool {
		probe := timef.Card{License: license, Domains: domains}
		fillCard(&probe, "probe")
		return probe.Validate() == nil
	}
	domains := card.Domains
	card.Domains, card.Tags = nil, slices.Clip(card.Tags)
	if !isKnown(card.License) {
		card.License, card.Tags = "other", append(card.Tags, "license:"+card.License)
	}
	for _, domain := range domains {
		if isKnown("", domain) {
			card.Domains = append(card.Domains, domain)
		} else {
			card.Tags = append(card.Tags, domain)
		}
	}
	return card
}
