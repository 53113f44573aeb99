package table

import (
	"bytes"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// tally counts rows of one kind and remembers the first.
type tally struct {
	n     int
	first int64
}

func (c *tally) add(other tally) {
	if c.n == 0 {
		c.first = other.first
	}
	c.n += other.n
}

func (c *tally) addLine(line int64) { c.add(tally{1, line}) }

// skips counts the lines among the data that are not data.
type skips struct {
	comments, headers, footer tally
	// gaps are empty lines in a table of one column or a sheet without stamps, and swallowed are rows inside another row's quotes.
	gaps, swallowed tally
	// unwanted are the rows that fail --where.
	unwanted int
}

func (s *skips) add(other skips) {
	s.comments.add(other.comments)
	s.headers.add(other.headers)
	s.footer.add(other.footer)
	s.gaps.add(other.gaps)
	s.swallowed.add(other.swallowed)
	s.unwanted += other.unwanted
}

func (t *sheet) noteSkips(s skips) {
	t.noteTally(s.comments, "%s of comments among the data not read, first %s")
	t.noteTally(s.headers, "the header is repeated in %s, first %s")
	t.noteTally(s.footer, "%s of totals or remarks below the data not read, from %s")
	t.noteTally(s.gaps, "%s without any text left out, first %s; if a value is missing there, write NA, or later steps move up")
	t.noteTally(s.swallowed, "the quoted text of %s has what look like rows in it, first %s; look for a stray quote")
	if s.unwanted > 0 {
		t.file.Notef("%s left out (--where)", cell.Count(s.unwanted, "row"))
	}
}

// noteTally fills format with the number of rows and the place of the first, if there are any.
func (t *sheet) noteTally(c tally, format string) {
	if c.n > 0 {
		t.file.Notef(format, cell.Count(c.n, t.source.Noun), t.place(c.first))
	}
}

// rating says how a row fits the types of the columns.
type rating struct {
	// fits and misfits count the cells of typed columns that are not missing.
	fits, misfits int
	filled        int
	// timed says that the column of stamps has one, and untimed that there is such a column and it has not.
	timed, untimed bool
}

func (t *sheet) rate(b *Block, row int) (r rating) {
	for c := range int(b.Rows[row].Count) {
		text := b.Cell(row, c)
		if len(text) == 0 {
			continue
		}
		r.filled++
		if c >= len(t.types) || t.types[c] == classText || t.types[c] == classMissing || t.missing.texts[string(text)] {
			continue
		}
		if found := lookAt(text).class; found == t.types[c] {
			r.fits++
			r.timed = r.timed || c == t.timeColumn
		} else if found != classMissing {
			r.misfits++
		}
	}
	r.untimed = t.timeColumn >= 0 && !r.timed
	return r
}

func isComment(first []byte) bool {
	return (bytes.HasPrefix(first, []byte("#")) || bytes.HasPrefix(first, []byte("%")) || bytes.HasPrefix(first, []byte("//")) ||
		bytes.HasPrefix(first, []byte("```"))) && !cell.IsMissing(first)
}

// isCommentedOut judges a row that starts as a comment does. Text may start so, and a sheet shows ##### for a value that is too wide.
func (t *sheet) isCommentedOut(b *Block, row int) bool {
	first, rated := b.Cell(row, 0), t.rate(b, row)
	mayBeValue := t.types[0] == classText || len(first) > 2 && len(bytes.Trim(first, "#")) == 0 && rated.misfits == 1
	return int(b.Rows[row].Count) < t.width || rated.fits == 0 && t.isTyped() || !mayBeValue
}

// screen removes from a block the rows that are not data: those above it, comments, repeats of the header,
// and a footer.
func (t *sheet) screen(b *Block) (s skips) {
	if t.given {
		return s
	}
	if b.Last {
		s.footer = t.cutFooter(b)
	}
	kept := b.Rows[:0]
	for row, r := range b.Rows {
		switch first := cell.Trim(b.untrimmed(r, 0)); {
		case r.Line < t.firstLine:
		case len(first) == 0 && int(r.Count) < t.width && b.filledWidth(row) == 0:
		case len(first) > 0 && first[0]-'0' > 9 && isComment(first) && t.isCommentedOut(b, row):
			s.comments.addLine(r.Line)
		case t.headerCells != nil && string(first) == t.headerCells[0] && t.repeatsHeader(b, row):
			s.headers.addLine(r.Line)
		default:
			if row+1 < len(b.Rows) && b.Rows[row+1].Line > r.Line+1 {
				t.explainJump(b, row, &s)
			}
			kept = append(kept, r)
		}
	}
	b.Rows = kept
	return s
}

// explainJump counts the lines between a row and the next, where they may have been meant as rows.
func (t *sheet) explainJump(b *Block, row int, s *skips) {
	line := b.Rows[row].Line
	for c := range int(b.Rows[row].Count) {
		if _, rest, found := bytes.Cut(b.Cell(row, c), []byte("\n")); found {
			if end := bytes.IndexAny(rest, ",;\t|"); t.timeColumn == 0 && end > 0 && lookAt(rest[:end]).class == classStamp {
				s.swallowed.addLine(line)
			}
			return
		}
	}
	if t.width == 1 || t.source.Sheet && !t.source.Aside && t.timeColumn < 0 {
		s.gaps.add(tally{int(b.Rows[row+1].Line - line - 1), line + 1})
	}
}

// isTyped reports whether any column holds something other than text.
func (t *sheet) isTyped() bool {
	return slices.ContainsFunc(t.types, func(c class) bool { return c != classText && c != classMissing })
}

func (t *sheet) repeatsHeader(b *Block, row int) bool {
	for c, name := range t.headerCells {
		if string(b.Cell(row, c)) != name {
			return false
		}
	}
	return t.rate(b, row).misfits > 0 || t.width > 1 && !t.isTyped()
}
