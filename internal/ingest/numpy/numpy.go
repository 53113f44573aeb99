// Package numpy reads .npy and .npz files of series, with their labels.
package numpy

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Format reads an array, or an archive of arrays.
type Format struct{}

// Name returns "NumPy".
func (Format) Name() string { return "NumPy" }

// Detect goes by the first bytes, and else by the extension.
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	switch {
	case bytes.HasPrefix(head, []byte(magic)), f.Ext() == ".npz" && bytes.HasPrefix(head, []byte("PK")):
		return raw.Certain
	case f.Ext() == ".npy" || f.Ext() == ".npz":
		return raw.Likely
	}
	return raw.NoMatch
}

var (
	dataWord   = regexp.MustCompile(`(?i)(^|[-_.])(x|data|signals?|features|series|samples|inputs?)($|[-_.])`)
	labelWords = []string{"y", "Y", "label", "labels", "target", "targets"}
)

// Companions returns y_train.npy for X_train.npy, labels.npy for data.npy, and so on.
func (Format) Companions(f *raw.File, _ *raw.Options) []*raw.File {
	at := dataWord.FindStringSubmatchIndex(f.Base())
	if at == nil || f.Ext() != ".npy" {
		return nil
	}
	for _, word := range labelWords {
		if labels := f.Sibling(f.Base()[:at[4]] + word + f.Base()[at[5]:]); labels != nil {
			return []*raw.File{labels}
		}
	}
	return nil
}

// Read emits the records of the file's arrays, split by split.
func (n Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	r := &reader{file: f, opts: opts, store: frames.NewStore(f), emit: emit}
	if f.Ext() != ".npz" {
		g := &group{split: raw.SplitOf(f.Stem())}
		for i, file := range append([]*raw.File{f}, n.Companions(f, nil)...) {
			a, err := r.readFile(file)
			if err != nil && i > 0 {
				return fmt.Errorf("its labels %s: %w", file.Base(), err)
			} else if err != nil {
				return err
			}
			if i == 0 {
				g.others = []*array{a}
			} else {
				g.labels = a
			}
		}
		return r.emitGroup(ctx, g)
	}
	arrays, err := r.readArchive(ctx)
	if err != nil {
		return err
	}
	for _, g := range groupBySplit(arrays, raw.SplitOf(f.Stem())) {
		if err := r.emitGroup(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readFile(f *raw.File) (*array, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	a, err := readArray(f.Stem(), content)
	if err != nil {
		return nil, err
	}
	return a, r.checkLength(a)
}

// checkLength cuts the array's data to its shape, or if asked its outermost axis to the data.
func (r *reader) checkLength(a *array) error {
	if found := a.data.Size(); found < a.bytes() {
		short := frames.Shortfall{Body: "the body of " + a.String(), Frames: "rows", Declared: a.bytes(), Found: found, DeclaredFrames: 1}
		outer := 0
		if a.fortran {
			outer, short.Frames = len(a.shape)-1, "columns"
		}
		if len(a.shape) > 0 {
			short.DeclaredFrames = a.shape[outer]
		}
		short.WholeFrames = found / (a.bytes() / short.DeclaredFrames)
		if err := short.Accept(r.file, r.opts); err != nil {
			return err
		}
		a.shape[outer] = short.WholeFrames
	}
	a.data = a.data.Slice(0, a.bytes())
	return nil
}

// readArchive copies the members to scratch space, which also checks their CRCs.
func (r *reader) readArchive(ctx context.Context) (arrays []*array, err error) {
	content, err := r.file.Open()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, fmt.Errorf("a .npz file is a zip archive, and this one is damaged or cut short: %w", err)
	}
	scratch, err := r.file.Scratch()
	if err != nil {
		return nil, err
	}
	at := int64(0)
	var unsupported error
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(path.Base(member.Name), ".npy")
		if !isArray {
			continue
		}
		size, err := copyMember(ctx, scratch, member)
		if err != nil {
			return nil, fmt.Errorf("array %s: %w", name, err)
		}
		r.file.Advance(int64(member.CompressedSize64))
		a, err := readArray(name, io.NewSectionReader(scratch, at, size))
		if at += size; err == nil {
			arrays, err = append(arrays, a), r.checkLength(a)
		}
		if errors.As(err, new(unsupportedError)) && !isLabels(name) && !dataWord.MatchString(name) {
			r.file.Notef("array %s is left out: %v", name, err)
			unsupported = fmt.Errorf("array %s: %w", name, err)
		} else if err != nil {
			return nil, fmt.Errorf("array %s: %w", name, err)
		}
	}
	if arrays == nil && unsupported == nil {
		return nil, errors.New("the archive holds no array")
	} else if arrays == nil {
		return nil, unsupported
	}
	return arrays, nil
}

func copyMember(ctx context.Context, to io.Writer, member *zip.File) (int64, error) {
	source, err := member.Open()
	if err != nil {
		return 0, err
	}
	defer source.Close()
	return frames.Copy(ctx, to, source)
}

// group is the arrays of one split.
type group struct {
	split  string
	labels *array
	others []*array
	// beside marks arrays that lie beside those of the splits and hold no series, such as the names of classes.
	beside bool
}

// role returns an array's name without its split: "X" for "X_train".
func role(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return raw.ParseSplit(word) != "" })
	if len(rest) == len(words) || len(rest) == 0 {
		return name
	}
	return strings.Join(rest, "_")
}

func isLabels(name string) bool { return slices.Contains(labelWords, strings.ToLower(role(name))) }

func groupBySplit(arrays []*array, fileSplit string) (groups []*group) {
	for _, a := range arrays {
		split := raw.SplitOf(a.name)
		if split == "" {
			split = fileSplit
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.split == split })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{split: split})
		}
		groups[i].others = append(groups[i].others, a)
	}
	for _, g := range groups {
		// Beside vectors only, y is a channel like x and z.
		hasSeries := slices.ContainsFunc(g.others, func(a *array) bool { return len(a.shape) > 1 && !isLabels(a.name) })
		i := slices.IndexFunc(g.others, func(a *array) bool {
			return len(a.shape) > 0 && (isLabels(a.name) || a.name == "arr_1" && len(a.shape) == 1)
		})
		if hasSeries && i >= 0 {
			g.labels = g.others[i]
			g.others = slices.Delete(g.others, i, i+1)
		}
		g.beside = len(groups) > 1 && g.split == "" && !hasSeries
	}
	return groups
}
