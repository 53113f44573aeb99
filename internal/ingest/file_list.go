package ingest

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// input is one file to read.
type input struct {
	file *raw.File
	// size includes the file's companions.
	size int64
	// argument is the position of the argument that led to the file. It is named unless that was a folder or archive.
	argument int
	named    bool

	format raw.Format
	match  raw.Match
	err    error
	// foreign says what the file is, if it is of a known kind that cannot be imported.
	foreign error
}

// fileList holds inputs in a tenth of their memory, since an import may have millions. What it gives out are copies,
// which own no handles and have no notes.
type fileList struct {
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

func (l *fileList) len() int { return len(l.files) }

func (l *fileList) at(i int) *input {
	f := l.files[i]
	o := &l.origins[f.Origin]
	in := &input{
		file: raw.NewFile(o.name+f.Base, o.path+f.Base, l.scratch), size: f.Size, argument: o.argument, named: o.named,
		match: raw.Match(f.Match), err: o.err, foreign: o.foreign,
	}
	if f.Format >= 0 {
		in.format = l.formats[f.Format]
	}
	return in
}

func (l *fileList) all() iter.Seq[*input] {
	return func(yield func(*input) bool) {
		for i := range l.files {
			if !yield(l.at(i)) {
				return
			}
		}
	}
}

func (l *fileList) add(in *input) {
	l.files = append(l.files, listedFile{Origin: uint32(max(0, len(l.origins)-1))})
	l.set(len(l.files)-1, in)
}

func (l *fileList) set(i int, in *input) {
	f := &l.files[i]
	o := origin{argument: in.argument, named: in.named, err: in.err, foreign: in.foreign}
	var base, nameBase string
	o.path, base = filepath.Split(in.file.Path)
	if o.name, nameBase = filepath.Split(in.file.Name); nameBase != base {
		o.name, o.path, base = in.file.Name, in.file.Path, ""
	}
	if len(l.origins) == 0 || o.err != nil || o.foreign != nil || o != l.origins[f.Origin] {
		f.Origin, l.origins = uint32(len(l.origins)), append(l.origins, o)
	}
	if f.Base != base {
		f.Base = strings.Clone(base) // A part of the path would keep the whole.
	}
	f.Size, f.Match, f.Format = in.size, int8(in.match), int8(indexOfFormat(l.formats, in.format))
}

// keep drops the inputs that wanted refuses, which it sees in order.
func (l *fileList) keep(wanted func(*input) bool) {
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
