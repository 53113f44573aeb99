package fabric

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// Role says whether a dataset was made from others.
type Role string

// The roles of a dataset.
const (
	RoleWork       Role = "work"
	RoleVolume     Role = "volume"
	RoleCollection Role = "collection"
)

func (d *Dataset) role() Role {
	h := d.files[otype].Header
	collection, isCollection := h.Meta[keyCollection]
	_, isVolume := h.Meta[keyVolume]
	// Text-Fabric leaves both keys on a collection of one volume, and on a volume of a collection.
	switch {
	case isCollection && (!isVolume || !strings.Contains(collection, ",") || h.Meta[keyWrittenBy] == writerName):
		return RoleCollection
	case isVolume:
		return RoleVolume
	}
	return RoleWork
}

// LocalDir returns the directory in which Text-Fabric looks for the volumes and collections of a work.
func LocalDir(work string) string { return filepath.Join(work, "_local") }

func openLocal(ctx context.Context, work string, opts *OpenOptions) (*Dataset, error) {
	name, role := opts.Volume, RoleVolume
	if opts.Collection != "" {
		name, role = opts.Collection, RoleCollection
		if opts.Volume != "" {
			progress.Note(ctx, "both a collection and a volume are named; the volume %q is ignored", opts.Volume)
		}
	}
	if err := target.CheckName(name); err != nil {
		return nil, err
	}
	dir := filepath.Join(LocalDir(work), name)
	if !IsDataset(dir) {
		return nil, fmt.Errorf("%s has no %s %q: %w", LocalDir(work), role, name, fs.ErrNotExist)
	}
	d, err := Open(ctx, dir, nil)
	if err == nil && d.role() != role {
		return nil, fmt.Errorf("%s is a %s, not a %s", dir, d.role(), role)
	}
	return d, err
}

// Provenance says what a dataset was made from.
type Provenance struct {
	Role Role
	// Name and Content are empty for a work. Content is a volume's headings or a collection's volumes.
	Name    string
	Content string
	// Works are those that the nodes came from. Text-Fabric does not record them.
	Works []Work
}

// Provenance says what the dataset was made from.
func (d *Dataset) Provenance() Provenance {
	p := Provenance{Role: d.role()}
	if p.Role == RoleWork {
		return p
	}
	label := d.files[otype].Meta[string(p.Role)]
	// A name may hold a colon, so the directory's name is tried first.
	p.Name = target.BaseName(d.Dir())
	if content, ok := strings.CutPrefix(label+":", p.Name+":"); ok {
		p.Content = strings.TrimSuffix(content, ":")
	} else {
		p.Name, p.Content, _ = strings.Cut(label, ":")
	}
	if p.Content == "" {
		p.Content = p.Name
	}
	p.Works = d.namedWorks()
	return p
}
