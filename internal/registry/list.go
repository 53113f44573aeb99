package registry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// ListOptions say what [List] shows. A release must pass every filter that is not empty.
type ListOptions struct {
	// Registry is a directory or a URL. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// AllVersions shows more than the latest, except over HTTP, where the API names no others.
	AllVersions bool `json:"all_versions,omitempty"`
	// Query holds words of which one must be in the ID, name, description or tags, in any case.
	Query []string `json:"query,omitempty"`
	// Of each of these, a release must have one.
	IDs      []string `json:"ids,omitempty"`
	Licenses []string `json:"licenses,omitempty"`
	Domains  []string `json:"domains,omitempty"`
	Tasks    []string `json:"tasks,omitempty"`
	// Of these tags and spec types, it must have all.
	Tags  []string `json:"tags,omitempty"`
	Specs []string `json:"specs,omitempty"`
}

// Listing sums up a release, with the keys of a summary in TimeNet's API.
type Listing struct {
	DatasetID   string        `json:"dataset_id"`
	Version     timef.Version `json:"version"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	License     string        `json:"license"`
	Domains     []string      `json:"domains,omitempty"`
	Tags        []string      `json:"tags,omitempty"`
	Access      timef.Access  `json:"access"`
	// Records and Bytes are 0 where an HTTP registry does not state them.
	Records int64 `json:"records,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
}

// List returns the releases that pass the filters, by ID and then newest first. One that cannot be read is left out
// with a note.
func List(ctx context.Context, opts ListOptions) ([]Listing, error) {
	l, err := openLayout(configured(opts.Registry))
	if err != nil {
		return nil, err
	}
	var listings []Listing
	if s, ok := l.(service); ok && len(opts.Tasks)+len(opts.Specs) == 0 {
		listings, err = s.summaries(ctx) // one request, where the rate of requests is limited
	} else {
		listings, err = readListings(ctx, l, opts)
	}
	if err != nil {
		return nil, withKind(err)
	}
	listings = slices.DeleteFunc(listings, func(listing Listing) bool { return !opts.matchesCard(listing) })
	slices.SortFunc(listings, func(a, b Listing) int {
		return cmp.Or(strings.Compare(a.DatasetID, b.DatasetID), b.Version.Compare(a.Version))
	})
	return append([]Listing{}, listings...), nil // never null in JSON
}

func readListings(ctx context.Context, l layout, opts ListOptions) ([]Listing, error) {
	ids, err := l.datasets(ctx)
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !anyOf(opts.IDs, id) })
	task := progress.Start(ctx, "listing", int64(len(ids)), progress.Items)
	defer task.Done()
	var mu sync.Mutex
	var listings []Listing
	err = forEach(ctx, ids, func(ctx context.Context, id string) error {
		defer task.Add(1)
		found, err := listDataset(ctx, l, id, opts)
		mu.Lock()
		defer mu.Unlock()
		listings = append(listings, found...)
		return err
	})
	return listings, err
}

func listDataset(ctx context.Context, l layout, id string, opts ListOptions) ([]Listing, error) {
	versions, err := newestFirst(ctx, l, id)
	if err != nil {
		return nil, err
	}
	var listings []Listing
	for _, version := range versions {
		r, err := find(ctx, l, timef.Ref{DatasetID: id, Version: version})
		switch {
		case errors.Is(err, fs.ErrNotExist): // a push that has not ended
			continue
		case errors.Is(err, timef.ErrFormat), errors.Is(err, fs.ErrPermission):
			progress.Note(ctx, "left out: %v", err)
			continue
		case err != nil:
			return nil, err
		}
		if card := r.manifest.Card; opts.matchesSchema(r.manifest.Schema) {
			listings = append(listings, Listing{
				DatasetID: id, Version: version, Name: card.Name, Description: card.Description, License: card.License,
				Domains: card.Domains, Tags: card.Tags, Access: r.manifest.EffectiveAccess(),
				Records: r.manifest.Counts.Records, Bytes: r.size(),
			})
		}
		if !opts.AllVersions {
			break
		}
	}
	return listings, nil
}

func (o ListOptions) matchesCard(l Listing) bool {
	text := strings.ToLower(strings.Join(append([]string{l.DatasetID, l.Name, l.Description}, l.Tags...), " "))
	mentioned := func(term string) bool { return strings.Contains(text, strings.ToLower(term)) }
	return anyOf(o.IDs, l.DatasetID) && anyOf(o.Licenses, l.License) && anyOf(o.Domains, l.Domains...) &&
		allOf(o.Tags, l.Tags) && (len(o.Query) == 0 || slices.ContainsFunc(o.Query, mentioned))
}

func (o ListOptions) matchesSchema(schema timef.Schema) bool {
	var tasks, specs []string
	for _, taskType := range schema.TaskTypes {
		tasks = append(tasks, string(taskType))
	}
	for _, spec := range schema.Specs {
		specs = append(specs, spec.Type)
	}
	return anyOf(o.Tasks, tasks...) && allOf(o.Specs, specs)
}

// anyOf reports whether one of the wanted values is present, or none is wanted.
func anyOf(wanted []string, present ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(value string) bool { return slices.Contains(present, value) })
}

func allOf(wanted, present []string) bool {
	return !slices.ContainsFunc(wanted, func(value string) bool { return !slices.Contains(present, value) })
}
