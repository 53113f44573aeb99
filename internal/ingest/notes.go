package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

const (
	// shownTexts of each kind of note are kept, and shownFiles for each text.
	shownTexts = 5
	shownFiles = 3
)

// notes gathers remarks from any number of files in bounded space, in the order first met.
type notes struct {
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
	files sample
}

// sample is the first few of a number of things.
type sample struct {
	first []string
	count int
}

func (s *sample) add(name string) {
	if s.count++; len(s.first) < shownFiles {
		s.first = append(s.first, name)
	}
}

func (s *sample) String() string {
	list := strings.Join(s.first, ", ")
	if more := s.count - len(s.first); more > 0 {
		return fmt.Sprintf("%s and %s more", list, thousands(int64(more)))
	}
	return list
}

// addf adds a note about the whole import.
func (n *notes) addf(format string, args ...any) {
	n.add("", raw.Note{Kind: format, Text: fmt.Sprintf(format, args...)})
}

// addFor adds a note about a file.
func (n *notes) addFor(file, text string) { n.add(file, raw.Note{Kind: text, Text: text}) }

func (n *notes) add(file string, note raw.Note) {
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
		kind.texts[j].files.add(file)
	}
}

func (n *notes) lines() []string {
	lines := []string{}
	for _, kind := range n.kinds {
		for _, t := range kind.texts {
			if t.files.count == 0 {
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
