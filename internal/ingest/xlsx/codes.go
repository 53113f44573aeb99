package xlsx

import (
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// codes finds the columns whose text cells would lose something as numbers: the zero of "038.9", or the difference
// between "250.0" and "250.00". Other numbers that are stored as text are read as numbers.
type codes struct {
	columns map[int]bool
	// spellings has the first text for a number in a column.
	spellings map[spelled]string
}

type spelled struct {
	column int
	value  float64
}

func (c *codes) add(column int, text string) {
	const mostSpellings = 1 << 20
	if c.columns == nil {
		c.columns, c.spellings = map[int]bool{}, map[spelled]string{}
	}
	text = strings.TrimSpace(text)
	value, kind := cell.Plain([]byte(text), '.')
	if kind == cell.NotNumber || c.columns[column] {
		return
	}
	first, seen := c.spellings[spelled{column, value}]
	if cell.IsPadded([]byte(text)) || seen && first != text {
		c.columns[column] = true
	} else if !seen && len(c.spellings) < mostSpellings {
		c.spellings[spelled{column, value}] = text
	}
}
