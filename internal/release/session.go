package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// session is an open catalog, which closes when the Reader and every call under way have let go of it.
type session struct {
	*catalog.Catalog
	users int
}

// enter returns the open catalog. The caller must leave it.
func (r *Reader) enter(ctx context.Context) (*session, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.session == nil {
		source, err := r.catalogSource(ctx)
		if err != nil {
			return nil, err
		}
		opened, err := catalog.Open(ctx, source)
		if err != nil {
			return nil, err
		}
		r.session = &session{Catalog: opened, users: 1}
	}
	r.session.users++
	return r.session, nil
}

func (r *Reader) leave(s *session) {
	r.mutex.Lock()
	s.users--
	last := s.users == 0
	r.mutex.Unlock()
	if last {
		s.Close()
	}
}

// ask runs a function on the open catalog. An error comes without a part of the answer.
func ask[T any](ctx context.Context, r *Reader, question func(*catalog.Catalog) (T, error)) (answer T, err error) {
	s, err := r.enter(ctx)
	if err != nil {
		return answer, err
	}
	defer r.leave(s)
	whole, err := question(s.Catalog)
	if err != nil {
		return answer, err
	}
	return whole, nil
}

func (r *Reader) withCatalog(ctx context.Context, use func(*catalog.Catalog) error) error {
	_, err := ask(ctx, r, func(c *catalog.Catalog) (any, error) { return nil, use(c) })
	return err
}

// catalogSource brings the control files to local disk, with their checksums checked.
func (r *Reader) catalogSource(ctx context.Context) (catalog.Source, error) {
	source := catalog.Source{Manifest: r.manifest, Name: r.dir.Location(), Paths: map[string]string{}}
	control := timef.Files{Control: r.manifest.Files.Control, Tables: r.manifest.Files.Tables}
	for _, file := range control.All() {
		path, err := r.dir.Fetch(ctx, inventory.Entry(file))
		if err == nil {
			err = checkOnce(ctx, r.dir, inventory.Entry(file))
		}
		if err != nil {
			return source, fileError(err)
		}
		source.Paths[file.Path] = path
	}
	if len(control.Control) > 0 {
		source.Name = nameIn(r.dir, control.Control[0].Path)
	}
	return source, nil
}

// checkOnce compares a local control file with its checksum. A remote one was checked when it was fetched.
func checkOnce(ctx context.Context, dir store.Dir, entry store.Entry) error {
	if _, local := dir.Local(); !local {
		return nil
	}
	return values.CheckFile(ctx, dir, entry)
}
