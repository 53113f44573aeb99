package find

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Input is one file to read.
type Input struct {
	File *raw.File
	// Size includes the file's companions.
	Size int64
	// argument is the position of the argument that led to the file. It is named unless that was a folder or archive.
	argument int
	named    bool

	Format raw.Format
	match  raw.Match
	Err    error
	// foreign says what the file is, if it is of a known kind that cannot be imported.
	foreign error
}

// List holds inputs in a tenth of their memory, since an import may have millions. What it gives out are copies,
// which own no handles and have no notes.
type List struct {
	scratch string
	formats []raw.Format
	files   []listedFile
	origins []origin
}

type listedFile struct {
	Base   string
	Size   int64
	Origin uint32
	// Format is the position in the list's formats, or -1.
	Format, Match int8
}

// origin is what the files of a folder have in common. A file with an error has one to itself.
type origin struct {
	// name and path go before a file's base.
	name, path   string
	argument     int
	named        bool
	err, foreign error
}

// Len is the number of files.
func (l *List) Len() int { return len(l.files) }

func (l *List) at(i int) *Input {
	f := l.files[i]
	o := &l.origins[f.Origin]
	in := &Input{
		File: raw.NewFile(o.name+f.Base, o.path+f.Base, l.scratch), Size: f.Size, argument: o.argument, named: o.named,
		match: raw.Match(f.Match), Err: o.err, foreign: o.foreign,
	}
	if f.Format >= 0 {
		in.Format = l.formats[f.Format]
	}
	return in
}

// All yields the files in order.
func (l *List) All() iter.Seq[*Input] {
	return func(yield func(*Input) bool) {
		for i := range l.files {
			if !yield(l.at(i)) {
				return
			}
		}
	}
}

func (l *List) add(in *Input) {
	l.files = append(l.files, listedFile{Origin: uint32(max(0, len(l.origins)-1))})
	l.set(len(l.files)-1, in)
}

func (l *List) set(i int, in *Input) {
	f := &l.files[i]
	o := origin{argument: in.argument, named: in.named, err: in.Err, foreign: in.foreign}
	var base, nameBase string
	o.path, base = filepath.Split(in.File.Path)
	if o.name, nameBase = filepath.Split(in.File.Name); nameBase != base {
		o.name, o.path, base = in.File.Name, in.File.Path, ""
	}
	if len(l.origins) == 0 || o.err != nil || o.foreign != nil || o != l.origins[f.Origin] {
		f.Origin, l.origins = uint32(len(l.origins)), append(l.origins, o)
	}
	if f.Base != base {
		f.Base = strings.Clone(base) // A part of the path would keep the whole.
	}
	f.Size, f.Match, f.Format = in.Size, int8(in.match), int8(indexOfFormat(l.formats, in.Format))
}

// Keep drops the inputs that wanted refuses, which it sees in order.
func (l *List) Keep(wanted func(*Input) bool) {
	kept := 0
	for i, f := range l.files {
		if wanted(l.at(i)) {
			l.files[kept] = f
			kept++
		}
	}
	if kept < len(l.files) {
		l.files = slices.Clone(l.files[:kept])
	}
}

// KeepShare keeps the files of one volume, which are those that start in its share of the bytes.
func (l *List) KeepShare(index, count int) {
	var total, before float64
	for _, f := range l.files {
		total += float64(f.Size + 1)
	}
	l.Keep(func(in *Input) bool {
		volume := min(int(before/total*float64(count)), count-1)
		before += float64(in.Size + 1)
		return volume == index
	})
}

// Gather returns the files that are read together, if there are several. The first stays in the list for them all.
func (l *List) Gather(belongs func(*Input) bool) (group []*Input) {
	first := -1
	for i := range l.files {
		if in := l.at(i); belongs(in) {
			if group = append(group, in); first < 0 {
				first = i
			} else {
				l.files[first].Size += in.Size
			}
		}
	}
	if len(group) < 2 {
		return nil
	}
	l.Keep(func(in *Input) bool { return !belongs(in) || in.File.Name == group[0].File.Name })
	return group
}
