package release

import (
	"context"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// An idle database costs tens of megabytes and two files, and opens again in milliseconds. So opening one closes
// the idle ones, as while a mix is set up. Those of datasets that keep coming back are spared, up to a limit.
const (
	openingsToStay = 4
	mostStaying    = 16
)

// A session is an open catalog, which closes when its slot and every call under way have let go of it.
type session struct {
	*catalog.Catalog
	// control is the file that the database reads as it goes, or nil if the tables were loaded.
	control store.File
	users   int
}

// A catalogSlot holds a Reader's session.
type catalogSlot struct {
	opening  sync.Mutex
	session  *session
	openings int
}

// sessions lists the slots of the process that have one, the most recently used last. It guards all that they hold.
var sessions struct {
	sync.Mutex
	slots []*catalogSlot
}

// enter returns the open catalog. The caller must leave it.
func (r *Reader) enter(ctx context.Context) (*session, error) {
	r.catalog.opening.Lock()
	defer r.catalog.opening.Unlock()
	if s := r.catalog.use(nil); s != nil {
		return s, nil
	}
	for _, slot := range idleSlots() {
		slot.close()
	}
	s, err := r.openSession(ctx)
	if err != nil {
		return nil, err
	}
	return r.catalog.use(s), nil
}

// use returns the slot's session with one more user, or nil. It first puts opened there, unless that is nil.
func (c *catalogSlot) use(opened *session) *session {
	sessions.Lock()
	defer sessions.Unlock()
	if opened != nil {
		c.session = opened
		c.openings++
	}
	if c.session != nil {
		c.session.users++
		c.unlist()
		sessions.slots = append(sessions.slots, c)
	}
	return c.session
}

func (c *catalogSlot) unlist() {
	sessions.slots = slices.DeleteFunc(sessions.slots, func(other *catalogSlot) bool { return other == c })
}

// idleSlots returns those that make way for another.
func idleSlots() (idle []*catalogSlot) {
	sessions.Lock()
	defer sessions.Unlock()
	for i, slot := range sessions.slots {
		stays := slot.openings >= openingsToStay && len(sessions.slots)-i < mostStaying
		if slot.session.users == 1 && !stays && i < len(sessions.slots)-1 { // the latest is often a copy's source
			idle = append(idle, slot)
		}
	}
	return idle
}

func (c *catalogSlot) close() {
	sessions.Lock()
	s := c.session
	c.session = nil
	c.unlist()
	sessions.Unlock()
	if s != nil {
		s.leave()
	}
}

func (s *session) leave() {
	sessions.Lock()
	s.users--
	last := s.users == 0
	sessions.Unlock()
	if !last {
		return
	}
	s.Close()
	if s.control != nil {
		_ = s.control.Close()
	}
}

func (r *Reader) openSession(ctx context.Context) (*session, error) {
	source, err := r.catalogSource(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := catalog.Open(ctx, source)
	if err != nil {
		return nil, err
	}
	s := &session{Catalog: opened, users: 1}
	if _, local := r.dir.Local(); local && len(r.manifest.Files.Control) > 0 {
		if s.control, err = r.dir.Open(ctx, inventory.Entry(r.manifest.Files.Control[0])); err != nil {
			s.leave()
			return nil, fileError(err)
		}
	}
	return s, nil
}

// ask runs a function on the open catalog. An error comes without a part of the answer.
func ask[T any](ctx context.Context, r *Reader, question func(*catalog.Catalog) (T, error)) (answer T, err error) {
	s, err := r.enter(ctx)
	if err != nil {
		return answer, err
	}
	defer s.leave()
	whole, err := question(s.Catalog)
	if s.control != nil {
		if changed := s.control.ReadAt(ctx, nil, 0); changed != nil {
			return answer, fileError(changed)
		}
	}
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
