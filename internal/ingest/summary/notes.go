package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

const (
	// shownTexts of each kind of note are kept, and shownFiles for each text.
	shownTexts = 5
	shownFiles = 3
)

// Notes gathers remarks from any number of files in bounded space, in the order first met.
type Notes struct {
	kinds []*noteKind
}

type noteKind struct {
	kind  string
	texts []*noteText
	// others counts the texts that are not kept.
	others int
}

type noteText struct {
	text  string
	files Sample
}

// Sample is the first few of a number of things.
type Sample struct {
	first []string
	Count int
}

// Add counts a thing.
func (s *Sample) Add(name string) {
	if s.Count++; len(s.first) < shownFiles {
		s.first = append(s.first, name)
	}
}

func (s *Sample) String() string {
	list := strings.Join(s.first, ", ")
	if more := s.Count - len(s.first); more > 0 {
		return fmt.Sprintf("%s and %s more", list, humanize.Comma(int64(more)))
	}
	return list
}

// Addf adds a note about the whole import.
func (n *Notes) Addf(format string, args ...any) {
	n.Add("", raw.Note{Kind: format, Text: fmt.Sprintf(format, args...)})
}

// AddFor adds a note about a file.
func (n *Notes) AddFor(file, text string) { n.Add(file, raw.Note{Kind: text, Text: text}) }

// Add adds a note about a file, or about the import if file is empty.
func (n *Notes) Add(file string, note raw.Note) {
	i := slices.IndexFunc(n.kinds, func(k *noteKind) bool { return k.kind == note.Kind })
	if i < 0 {
		i, n.kinds = len(n.kinds), append(n.kinds, &noteKind{kind: note.Kind})
	}
	kind := n.kinds[i]
	j := slices.IndexFunc(kind.texts, func(t *noteText) bool { return t.text == note.Text })
	switch {
	case j < 0 && len(kind.texts) == shownTexts:
		kind.others++
		return
	case j < 0:
		j, kind.texts = len(kind.texts), append(kind.texts, &noteText{text: note.Text})
	}
	if file != "" {
		kind.texts[j].files.Add(file)
	}
}

// AddAll adds the notes of a file under a name.
func (n *Notes) AddAll(name string, f *raw.File) {
	for _, note := range f.Notes() {
		n.Add(name, note)
	}
}

// Lines returns the notes as text.
func (n *Notes) Lines() []string {
	lines := []string{}
	for _, kind := range n.kinds {
		for _, t := range kind.texts {
			if t.files.Count == 0 {
				lines = append(lines, t.text)
			} else {
				lines = append(lines, fmt.Sprintf("%s [%s]", t.text, &t.files))
			}
		}
		if kind.others > 0 {
			lines[len(lines)-1] += fmt.Sprintf("; and %s like it", cell.Count(kind.others, "more note"))
		}
	}
	return lines
}

// Report is a note on its way from one process to another.
type Report struct {
	Kind, Text string
	FirstFiles []string
	Files      int
	Others     int
}

// Reports returns the notes for [Notes.Merge].
func (n *Notes) Reports() (reports []Report) {
	for _, kind := range n.kinds {
		for _, t := range kind.texts {
			reports = append(reports, Report{Kind: kind.kind, Text: t.text, FirstFiles: t.files.first, Files: t.files.Count})
		}
		reports[len(reports)-1].Others = kind.others
	}
	return reports
}

// Merge adds a note of another process.
func (n *Notes) Merge(note Report) {
	n.Add("", raw.Note{Kind: note.Kind, Text: note.Text})
	kind := n.kinds[slices.IndexFunc(n.kinds, func(k *noteKind) bool { return k.kind == note.Kind })]
	kind.others += note.Others
	if i := slices.IndexFunc(kind.texts, func(t *noteText) bool { return t.text == note.Text }); i >= 0 {
		for _, file := range note.FirstFiles {
			kind.texts[i].files.Add(file)
		}
		kind.texts[i].files.Count += note.Files - len(note.FirstFiles)
	}
}
