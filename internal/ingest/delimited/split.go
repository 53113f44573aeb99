package delimited

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/table"
)

// dialect is how a file parts its cells.
type dialect struct {
	// separator is a space for any run of spaces and tabs.
	separator byte
	// quote is 0 if quotes are ordinary characters.
	quote byte
}

// split finds the rows and cells in a block's text, and removes quotes in place. Empty lines are left out.
func (d dialect) split(b *table.Block) error {
	if len(b.Text) > 0 && b.Text[len(b.Text)-1] != '\n' {
		b.Text = append(b.Text, '\n')
	}
	if d.separator != ' ' && (d.quote == 0 || bytes.IndexByte(b.Text, d.quote) < 0) {
		d.splitPlain(b)
		return nil
	}
	return d.splitQuoted(b)
}

// endRow makes a row of the spans from first on.
func endRow(b *table.Block, first int, line int64) {
	if count := len(b.Spans) - first; count > 0 {
		b.Rows = append(b.Rows, table.Row{First: int32(first), Count: int32(count), Line: line})
	}
}

// splitPlain marks the separators and line ends of 64 bytes in one word, and then visits only those.
func (d dialect) splitPlain(b *table.Block) {
	var words [64]uint64
	text, spans := b.Text, b.Spans
	start, first, line := uint32(0), len(spans), b.FirstLine
	for base := 0; base < len(text); {
		piece := text[base:min(len(text), base+64*len(words))]
		if len(piece) < 64 {
			piece = append(make([]byte, 0, 64), piece...)[:64]
		}
		found := words[:len(piece)/64]
		findMarks(found, piece, d.separator)
		n := len(spans)
		spans = slices.Grow(spans, len(piece))[:n+len(piece)]
		for _, marks := range found {
			for ; marks != 0; marks &= marks - 1 {
				at := uint32(base + bits.TrailingZeros64(marks))
				spans[n] = table.Span{Start: start, End: at}
				if n, start = n+1, at+1; text[at] != '\n' {
					continue
				}
				last := &spans[n-1]
				if last.End > last.Start && text[at-1] == '\r' {
					last.End--
				}
				if n-first == 1 && last.End == last.Start {
					n--
				} else {
					b.Rows = append(b.Rows, table.Row{First: int32(first), Count: int32(n - first), Line: line})
				}
				first, line = n, line+1
			}
			base += 64
		}
		spans = spans[:n]
	}
	b.Spans = spans
}

// findMarksGo sets a bit for each separator and line feed, in a word for every 64 bytes of text.
func findMarksGo(words []uint64, text []byte, separator byte) {
	const ones, low7, gather = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F, 0x0002040810204081
	for w := range words {
		var marks uint64
		for i := 0; i < 64; i += 8 {
			eight := binary.LittleEndian.Uint64(text[64*w+i:])
			x, y := eight^ones*uint64(separator), eight^ones*'\n'
			marks |= (^(x&low7 + low7 | x | low7) | ^(y&low7 + low7 | y | low7)) * gather >> 56 << i
		}
		words[w] = marks
	}
}

func (d dialect) isSeparator(c byte) bool { return c == d.separator || d.separator == ' ' && c == '\t' }

// isPadding reports whether c may stand before a cell without being part of it.
func (d dialect) isPadding(c byte) bool {
	return c == ' ' || c == '\r' || c == '\t' && d.separator != '\t'
}

func (d dialect) splitQuoted(b *table.Block) error {
	text := b.Text
	first, rowLine, line := len(b.Spans), b.FirstLine, b.FirstLine
	for at := 0; at < len(text); at++ {
		for d.isPadding(text[at]) {
			at++
		}
		if text[at] == '=' && d.isForcedText(text[at:]) {
			at++
		}
		start, quoted := at, text[at] == d.quote && d.quote != 0
		closing, isSimple := at, false
		if quoted {
			closing, isSimple = d.simpleClosing(text, at)
			at = closing + 1
		}
		if quoted && !isSimple {
			if closing = d.closingQuote(text, start); closing < 0 {
				return fmt.Errorf("line %d: a quote opens a cell and is never closed; correct it, or double the quotes inside quoted text", line)
			}
			line += int64(bytes.Count(text[start:closing], []byte("\n")))
			at = closing + 1
		}
		for text[at] != '\n' && !d.isSeparator(text[at]) {
			at++
		}
		end := at
		if end > start && text[end-1] == '\r' {
			end--
		}
		if isSimple && end == closing+1 {
			start, end = start+1, closing
		} else if quoted {
			start, end = d.unquote(text, start, closing, end)
		}
		if end > start || quoted || text[at] != '\n' || len(b.Spans) > first && d.separator != ' ' {
			b.Spans = append(b.Spans, table.Span{Start: uint32(start), End: uint32(end)})
		}
		if text[at] == '\n' {
			endRow(b, first, rowLine)
			line++
			first, rowLine = len(b.Spans), line
		}
	}
	return nil
}

// isForcedText reports whether text begins with a cell such as ="0042", by which exports keep Excel from converting digits.
func (d dialect) isForcedText(text []byte) bool {
	if len(text) < 4 || text[1] != '"' || d.quote != '"' || text[2]-'0' > 9 && text[2] != '-' {
		return false
	}
	end := 2 + bytes.IndexAny(text[2:], "\"\n")
	return text[end] == '"' && d.endsCell(text, end+1)
}

// simpleClosing is [dialect.closingQuote] for the usual cell, which is short and has no quote or control character in it.
// It looks at a word at a time, where a call of [bytes.IndexByte] would take longer than the search.
func (d dialect) simpleClosing(text []byte, open int) (closing int, ok bool) {
	const ones, highs, longest = 0x0101010101010101, 0x8080808080808080, 64
	for at := open + 1; at+8 <= len(text) && at < open+longest; at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		quotes := word ^ ones*uint64(d.quote)
		// The lowest bit of this is right, and marks a quote or a byte below the space.
		if found := ((quotes-ones)&^quotes | (word-ones*' ')&^word) & highs; found != 0 {
			at += bits.TrailingZeros64(found) / 8
			return at, text[at] == d.quote && d.endsCell(text, at+1)
		}
	}
	return 0, false
}

// closingQuote returns the place of the quote that ends the cell opened at text[open], or -1. A quote inside
// is doubled, or, as R and Spark write it, follows a backslash.
func (d dialect) closingQuote(text []byte, open int) int {
	for at := open + 1; ; at++ {
		next := bytes.IndexByte(text[at:], d.quote)
		if next < 0 {
			return -1
		}
		at += next
		switch {
		case d.endsCell(text, at+1):
			return at
		case text[at-1] == '\\' && (text[at+1] != d.quote || d.isEscapedLast(text, open, at)):
		case text[at+1] == d.quote:
			at++
		default:
			return at
		}
	}
}

func (d dialect) endsCell(text []byte, at int) bool {
	return at == len(text) || text[at] == '\n' || text[at] == '\r' || text[at] == d.separator && d.separator != ' '
}

// isEscapedLast reports whether the \" at text[at] is the last of a pair of them, just before the closing quote.
func (d dialect) isEscapedLast(text []byte, open, at int) bool {
	return d.endsCell(text, at+2) && bytes.Count(text[open+1:at], []byte{d.quote})%2 == 1
}

// unquote returns where the content of a quoted cell lies, after moving it together if it has escapes or
// goes on after the closing quote.
func (d dialect) unquote(text []byte, open, closing, end int) (from, to int) {
	inside := text[open+1 : closing]
	if end == closing+1 && bytes.IndexByte(inside, d.quote) < 0 && bytes.IndexByte(inside, '\r') < 0 {
		return open + 1, closing
	}
	to = open
	for at := open + 1; at < end; at++ {
		c := text[at]
		switch next := text[at+1]; {
		case at == closing:
			continue
		case at > closing:
		case c == '\\' && next == d.quote && at+1 < closing && (text[at+2] != d.quote || at+2 == closing):
			continue
		case c == d.quote && next == d.quote && at+1 < closing:
			at++
		case c == '\r' && next == '\n':
			continue
		case c == '\r':
			c = '\n'
		}
		text[to] = c
		to++
	}
	return open, to
}

// lastRowEnd returns the length of the whole rows in text[:limit]. Text begins at the start of a row.
func (d dialect) lastRowEnd(text []byte, limit int) int {
	end := 0
	for at := 0; at < limit; {
		open := limit
		if at+1 < limit && text[at+1] == d.quote && text[at] == d.separator && d.quote != 0 {
			open = at + 1 // as between any two quoted cells
		} else if next := bytes.IndexByte(text[at:limit], d.quote); next >= 0 && d.quote != 0 {
			open = at + next
		}
		if last := bytes.LastIndexByte(text[at:open], '\n'); last >= 0 {
			end = at + last + 1
		}
		if at = open + 1; open == limit || !d.opensCell(text, open) {
			continue
		}
		closing, ok := d.simpleClosing(text, open)
		if !ok {
			closing = d.closingQuote(text, open)
		}
		if at = closing + 1; at == 0 {
			break
		}
	}
	return end
}

// opensCell reports whether only padding stands between the start of a cell and text[at].
func (d dialect) opensCell(text []byte, at int) bool {
	for at > 0 && d.isPadding(text[at-1]) && !d.isSeparator(text[at-1]) {
		at--
	}
	return at == 0 || text[at-1] == '\n' || d.isSeparator(text[at-1])
}
