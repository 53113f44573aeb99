package registry

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// PushOptions tune [Push].
type PushOptions struct {
	// Registry is where the dataset is looked up if it is given by name. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// SourcesRoot holds the dataset's payload sources, if the registry around it does not.
	SourcesRoot string `json:"sources_root,omitempty"`
	// DiscardUnfinished first deletes what an abandoned push of the version left on S3. No other may be running.
	DiscardUnfinished bool `json:"discard_unfinished,omitempty"`
}

// PullOptions tune [Pull].
type PullOptions struct {
	// Registry is where the dataset is looked up if it is given by name. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// SourcesRoot is the directory that receives the dataset's payload sources.
	SourcesRoot string `json:"sources_root,omitempty"`
	// Force replaces a dataset at the target, once the new one is whole.
	Force bool `json:"force,omitempty"`
}

// Copied is one release of a push or a pull.
type Copied struct {
	Release  timef.Ref `json:"release"`
	Location string    `json:"location"`
	Files    int       `json:"files"`
	Bytes    int64     `json:"bytes"`
	// AlreadyThere is set if the same release had been published before.
	AlreadyThere bool `json:"already_there"`
}

func (r *release) copiedTo(location string) Copied {
	return Copied{Release: r.ref(), Location: location, Files: len(r.files()), Bytes: r.size()}
}

// Push publishes a dataset's payload sources and then the dataset in the registry at target. It returns them in
// that order.
func Push(ctx context.Context, dataset, target string, opts PushOptions) (pushed []Copied, err error) {
	defer func() { err = withKind(err) }()
	l, err := openLayout(target)
	if err != nil {
		return nil, err
	}
	releases, err := releasesToCopy(ctx, dataset, opts.Registry, opts.SourcesRoot)
	if err != nil {
		return nil, err
	}
	return publishAll(ctx, l, releases, opts)
}

// Pull copies a dataset into the directory target. Its payload sources go under opts.SourcesRoot, or beside it if
// target ends in org/name/version, or else inside it. It returns the sources and then the dataset.
func Pull(ctx context.Context, dataset, target string, opts PullOptions) (pulled []Copied, err error) {
	defer func() { err = withKind(err) }()
	releases, err := releasesToCopy(ctx, dataset, opts.Registry, "")
	if err != nil {
		return nil, err
	}
	sources, r := releases[:len(releases)-1], releases[len(releases)-1]
	stage, err := store.NewStage(target, inventory.Replacing(opts.Force))
	if err != nil {
		return nil, err
	}
	defer stage.Abort()

	root := opts.SourcesRoot
	if absolute, err := filepath.Abs(target); err == nil && root == "" && strings.HasSuffix(absolute, "/"+inventory.Path(r.ref())) {
		root = filepath.Join(target, inventory.RootAbove)
	}
	if root != "" {
		if pulled, err = publishAll(ctx, directory{root}, sources, PushOptions{}); err != nil {
			return nil, err
		}
	} else {
		for _, source := range sources {
			inside := path.Join(inventory.BundledSources, inventory.Path(source.ref()))
			if err := copyInto(ctx, stage, source, inside); err != nil {
				return nil, err
			}
			pulled = append(pulled, source.copiedTo(filepath.Join(target, inside)))
		}
	}
	if err := copyInto(ctx, stage, r, ""); err != nil {
		return nil, err
	}
	if err := stage.Commit(); err != nil {
		return nil, err
	}
	return append(pulled, r.copiedTo(target)), nil
}

func releasesToCopy(ctx context.Context, dataset, registry, sourcesRoot string) ([]*release, error) {
	r, err := resolveRelease(ctx, dataset, registry)
	if err != nil {
		return nil, err
	}
	for _, e := range r.files() {
		if e.Size < 0 || e.Checksum == "" {
			return nil, timef.Errorf(timef.ErrVersion, "%s lists no size or checksum for %s, so a copy could not be checked; use timeloom convert first", r.dir.Location(), e.Path)
		}
	}
	return withSources(ctx, r, sourcesRoot)
}

func publishAll(ctx context.Context, l layout, releases []*release, opts PushOptions) ([]Copied, error) {
	var copies []Copied
	for _, r := range releases {
		copied, err := publishOnce(ctx, l, r, opts)
		if err != nil {
			return nil, err
		}
		copies = append(copies, copied)
	}
	return copies, nil
}

// publishOnce accepts a version that is already there if it is the same release, so that a push can be repeated.
func publishOnce(ctx context.Context, l layout, r *release, opts PushOptions) (Copied, error) {
	published, err := l.open(ctx, r.ref())
	alreadyThere := err == nil
	if errors.Is(err, fs.ErrNotExist) {
		if _, local := l.(directory); !local && r.manifest.EffectiveAccess() != timef.AccessOpen {
			progress.Note(ctx, "access to %s is %s; make sure that only those who may have it can read %s", r.ref(), r.manifest.EffectiveAccess(), l.location())
		}
		publishErr := l.publish(ctx, r, opts)
		if publishErr != nil && !errors.Is(publishErr, fs.ErrExist) {
			return Copied{}, publishErr
		}
		if published, err = l.open(ctx, r.ref()); err != nil && publishErr != nil {
			return Copied{}, publishErr
		}
		alreadyThere = publishErr != nil
	}
	if err != nil {
		return Copied{}, err
	}
	if !published.sameAs(r) {
		return Copied{}, timef.Errorf(timef.ErrExists, "%s already has %s, with other content, and a published version is never replaced; give yours a new version", l.location(), r.ref())
	}
	copied := r.copiedTo(published.dir.Location())
	copied.AlreadyThere = alreadyThere
	return copied, nil
}

// copyInto puts a checked copy of a release into a directory of a stage.
func copyInto(ctx context.Context, stage *store.Stage, r *release, dir string) error {
	var transfers []store.Transfer
	for _, e := range r.files() {
		transfers = append(transfers, store.Transfer{From: r.dir, Entry: e, Path: path.Join(dir, e.Path)})
	}
	task := progress.Start(ctx, "copying "+r.ref().String(), r.size(), progress.Bytes)
	defer task.Done()
	if err := stage.Download(ctx, transfers, task.Add); err != nil {
		return err
	}
	return stage.WriteFile(path.Join(dir, timef.ManifestName), r.text)
}
