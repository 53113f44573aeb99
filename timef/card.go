package timef

import (
	"slices"
	"strings"
)

// Access says who may have a dataset.
type Access string

// The access levels, from the most open.
const (
	AccessOpen         Access = "open"
	AccessCredentialed Access = "credentialed"
	AccessRestricted   Access = "restricted"
)

var (
	accessLevels = []Access{AccessOpen, AccessCredentialed, AccessRestricted}
	licenses     = []string{
		"MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "GPL-3.0", "LGPL-3.0", "MPL-2.0", "CC0-1.0",
		"CC-BY-4.0", "CC-BY-SA-4.0", "CC-BY-NC-4.0", "ODC-By-1.0", "ODbL-1.0", "other",
	}
	domains = []string{
		"health", "cardiology", "respiratory", "sleep", "activity", "motion", "economics", "finance", "environment",
		"energy", "transport", "observability", "audio", "industrial", "general",
	}
)

// LicenseNotGiven is the LicenseURL of a card whose licence nobody named. TimeF demands some URL beside "other".
const LicenseNotGiven = "urn:timeloom:license-not-given"

// Card says what a release is, and who may use it.
type Card struct {
	DatasetID string  `json:"dataset_id"`
	Version   Version `json:"dataset_version"`
	// Parents holds, by alias, the releases that objects were imported from.
	Parents        map[string]Ref `json:"parents,omitempty"`
	SourceRevision string         `json:"source_revision,omitempty"`
	Name           string         `json:"name"`
	Description    string         `json:"description"`
	// License is one of TimeF's SPDX identifiers, or "other" with a LicenseURL.
	License    string   `json:"license"`
	Domains    []string `json:"domains,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	SourceURL  string   `json:"source_url,omitempty"`
	LicenseURL string   `json:"license_url,omitempty"`
	Citation   string   `json:"citation,omitempty"`
	Access     Access   `json:"access"`
	AccessURL  string   `json:"access_url,omitempty"`
}

// Ref returns the exact release that the card describes.
func (c *Card) Ref() Ref { return Ref{c.DatasetID, c.Version} }

// Validate checks what TimeNet demands of a card. Reading is more tolerant.
func (c *Card) Validate() error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case blank(c.Name) || blank(c.Description):
		return invalid("a dataset needs a name and a description")
	case !slices.Contains(licenses, c.License):
		return invalid("TimeF does not know the licence %q; use one of %s", c.License, strings.Join(licenses, ", "))
	case c.License == "other" && blank(c.LicenseURL):
		return invalid(`the licence "other" needs a licence URL`)
	case !slices.Contains(accessLevels, c.Access):
		return invalid("unknown access level %q; use one of %v", c.Access, accessLevels)
	case c.Access != AccessOpen && c.AccessURL == "":
		return invalid("the access level %q needs an access URL", c.Access)
	}
	for _, domain := range c.Domains {
		if !slices.Contains(domains, domain) {
			return invalid("unknown domain %q; use one of %s", domain, strings.Join(domains, ", "))
		}
	}
	aliases := map[Ref]bool{}
	for alias, parent := range c.Parents {
		if blank(alias) || aliases[parent] {
			return invalid("the parent %s needs exactly one alias that is not blank", parent)
		}
		aliases[parent] = true
	}
	return CheckDatasetID(c.DatasetID)
}
