package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/remote"
	"github.com/timeloom/timeloom/timef"
)

// bucket is a registry on S3: prefix/datasets/org/name/version.
type bucket struct{ root *remote.Bucket }

func (b bucket) location() string { return b.root.Location() }

func (b bucket) at(relative string) *remote.Bucket { return b.root.Join("datasets/" + relative) }

func (b bucket) datasets(ctx context.Context) ([]string, error) {
	return datasetsBelow(func(relative string) ([]string, error) { return b.at(relative).Subdirectories(ctx) })
}

func (b bucket) versions(ctx context.Context, id string) ([]timef.Version, error) {
	names, err := b.at(id).Subdirectories(ctx)
	return versionsNamed(names), err
}

func (b bucket) open(ctx context.Context, ref timef.Ref) (*release, error) {
	return readRemote(ctx, b.at(inventory.Path(ref)))
}

// An upload publishes one release on S3, which has no rename. It first claims the version with an object that holds
// the checksum of its manifest, so that only pushes of the same release go on, and those may share the work. Every
// object is written on the condition that its key is free, and the manifest comes last.
type upload struct {
	release *release
	dataset *remote.Bucket // holds the claim
	version *remote.Bucket
	claim   string // its name
	content []byte // of the claim
}

func (b bucket) publish(ctx context.Context, r *release, opts PushOptions) error {
	sum := sha256.Sum256(r.text)
	u := &upload{
		release: r,
		dataset: b.at(r.ref().DatasetID),
		version: b.at(inventory.Path(r.ref())),
		claim:   r.ref().Version.String() + ".claim",
		content: []byte(hex.EncodeToString(sum[:]) + "\n"),
	}
	// Checked first, so that a damaged copy never holds a claim.
	if err := checkLocalFiles(ctx, r); err != nil {
		return err
	}
	if opts.DiscardUnfinished {
		if err := u.discardUnfinished(ctx); err != nil {
			return err
		}
	}
	resumed, err := u.takeClaim(ctx)
	if err != nil {
		return err
	}
	err = u.send(ctx, resumed)
	if err == nil || errors.Is(err, errPublished) {
		// The manifest now guards the version. Without the right to delete, the claim stays and does no harm.
		_ = u.dataset.Remove(ctx, u.claim)
	}
	return err
}

var errPublished = fmt.Errorf("published meanwhile: %w", fs.ErrExist)

func (u *upload) send(ctx context.Context, resumed bool) error {
	// Listed under the claim: a push that ended just before has removed its own.
	present, err := u.version.List(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(present, timef.ManifestName) {
		return errPublished
	}
	task := progress.Start(ctx, "pushing "+u.release.ref().String(), u.release.size(), progress.Bytes)
	defer task.Done()
	err = forEach(ctx, u.release.files(), func(ctx context.Context, e store.Entry) error {
		if _, found := slices.BinarySearch(present, e.Path); !found {
			return u.sendFile(ctx, e, resumed, task)
		}
		same, err := u.version.Holds(ctx, e.Path, e.Size, e.Checksum)
		if err == nil && !same {
			err = fs.ErrExist
		}
		task.Add(e.Size)
		return err
	})
	if err == nil {
		err = u.checkClaim(ctx)
	}
	if errors.Is(err, fs.ErrExist) {
		return u.errUnfinished()
	}
	if err != nil {
		return err
	}
	err = u.version.CreateBytes(ctx, timef.ManifestName, u.release.text)
	if errors.Is(err, fs.ErrExist) {
		return errPublished
	}
	return err
}

func (u *upload) sendFile(ctx context.Context, e store.Entry, resumed bool, task *progress.Task) error {
	path, err := u.release.dir.Fetch(ctx, e)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return u.version.Create(ctx, remote.Upload{Path: e.Path, Data: file, Size: e.Size, Checksum: e.Checksum, Resume: resumed, Advance: task.Add})
}

// takeClaim reports whether a push of the same release had the claim already.
func (u *upload) takeClaim(ctx context.Context) (resumed bool, err error) {
	err = u.dataset.CreateBytes(ctx, u.claim, u.content)
	if errors.Is(err, fs.ErrExist) {
		if err = u.checkClaim(ctx); errors.Is(err, fs.ErrExist) {
			err = u.errUnfinished()
		}
		return true, err
	}
	if err == nil && u.dataset.CreateBytes(ctx, u.claim, u.content) == nil {
		progress.Note(ctx, "this S3 server ignores If-None-Match, so it cannot keep two pushes of one version apart; push from one place at a time")
	}
	return false, err
}

// checkClaim returns fs.ErrExist unless the claim is ours.
func (u *upload) checkClaim(ctx context.Context) error {
	content, err := remote.ReadAll(ctx, u.dataset, u.claim, 1<<10)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !slices.Equal(content, u.content) {
		return fs.ErrExist
	}
	return err
}

func (u *upload) errUnfinished() error {
	return timef.Errorf(fs.ErrExist, "%s: another push of this version, with other content, is running or was abandoned; "+
		"choose a new version, or, if you are sure that it has stopped, use --discard-unfinished", u.version.Location())
}

// discardUnfinished removes the claim first, which stops a push that is in fact still running before its manifest.
func (u *upload) discardUnfinished(ctx context.Context) error {
	if err := u.dataset.Remove(ctx, u.claim); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present, err := u.version.List(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(present, timef.ManifestName) {
		return errPublished
	}
	present = slices.DeleteFunc(present, func(path string) bool { return store.CheckPath(path) != nil })
	if err := forEach(ctx, present, u.version.Remove); err != nil {
		return err
	}
	return u.version.AbortUploads(ctx)
}

// checkLocalFiles leaves out a remote release, whose files are checked as they are fetched.
func checkLocalFiles(ctx context.Context, r *release) error {
	if _, local := r.dir.Local(); !local {
		return nil
	}
	task := progress.Start(ctx, "checking "+r.ref().String(), r.size(), progress.Bytes)
	defer task.Done()
	return forEach(ctx, r.files(), func(ctx context.Context, e store.Entry) error {
		defer task.Add(e.Size)
		return store.Copy(ctx, io.Discard, r.dir, e)
	})
}

// forEach works on several items at once, since each waits mostly for the network.
func forEach[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, item)
		})
	}
	return group.Wait()
}
