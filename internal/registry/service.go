package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/remote"
	"github.com/timeloom/timeloom/timef"
)

const longestAnswer = 64 << 20

// service is a registry behind TimeNet's HTTP API. Where the API has no such release, the URL is also tried as a
// directory registry on a plain web server, which cannot list but serves exact versions.
type service struct {
	root *remote.HTTP
	api  *remote.HTTP // the only one with the token
}

func newService(root *remote.HTTP) service {
	token := cmp.Or(os.Getenv("TIMELOOM_TOKEN"), os.Getenv("TIMENET_TOKEN"))
	return service{root: root, api: root.Join("api/v1/datasets").WithToken(token)}
}

func (s service) location() string { return s.root.Location() }

func (s service) getJSON(ctx context.Context, path string, into any) error {
	data, err := remote.ReadAll(ctx, s.api, path, longestAnswer)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return timef.Errorf(timef.ErrRegistry, "%s does not answer like a TimeNet registry: %w", s.location(), err)
	}
	return nil
}

// summaries returns what the service says of each dataset's latest version.
func (s service) summaries(ctx context.Context) ([]Listing, error) {
	var answer struct{ Datasets []Listing }
	err := s.getJSON(ctx, "", &answer)
	if errors.Is(err, fs.ErrNotExist) || err == nil && answer.Datasets == nil {
		return nil, timef.Errorf(timef.ErrRegistry, "%s has no list of datasets at /api/v1/datasets; a plain web server serves only org/name@version", s.location())
	}
	for i, summary := range answer.Datasets {
		if err := timef.CheckDatasetID(summary.DatasetID); err != nil {
			return nil, timef.Errorf(timef.ErrRegistry, "%s: %w", s.location(), err)
		}
		answer.Datasets[i].Access = cmp.Or(summary.Access, timef.AccessOpen)
	}
	return answer.Datasets, err
}

func (s service) datasets(ctx context.Context) ([]string, error) {
	summaries, err := s.summaries(ctx)
	var ids []string
	for _, summary := range summaries {
		ids = append(ids, summary.DatasetID)
	}
	return ids, err
}

// versions returns the latest alone, since the API names no other.
func (s service) versions(ctx context.Context, id string) ([]timef.Version, error) {
	var summary Listing
	err := s.getJSON(ctx, id, &summary)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return []timef.Version{summary.Version}, err
}

func (s service) open(ctx context.Context, ref timef.Ref) (*release, error) {
	r, err := readRemote(ctx, s.api.Join(inventory.Path(ref)))
	if errors.Is(err, fs.ErrNotExist) {
		if plain, err := readRemote(ctx, s.root.Join(inventory.Path(ref))); err == nil {
			return plain, nil
		}
	}
	return r, err
}

func readRemote(ctx context.Context, source remote.Source) (*release, error) {
	dir, err := store.RemoteDir(source)
	if err != nil {
		return nil, err
	}
	return readRelease(ctx, dir)
}

func (s service) publish(context.Context, *release, PushOptions) error {
	return timef.Errorf(timef.ErrInvalid, "%s is an HTTP registry, which Timeloom only reads; push to a directory or to s3://", s.location())
}
