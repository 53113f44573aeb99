package table

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/tensor"
)

// spellings are what --missing adds for a column.
type spellings struct {
	given   []string
	texts   map[string]bool
	numbers cell.Sentinels
}

func (s *spellings) add(text string) {
	if s.texts == nil {
		s.texts = map[string]bool{}
	}
	s.given = append(s.given, strings.TrimSpace(text))
	s.texts[strings.TrimSpace(text)], s.numbers = true, cell.SentinelsOf(s.given)
}

// has reports whether a trimmed cell stands for a missing number or time.
func (s *spellings) has(text []byte) bool {
	return cell.IsMissing(text) || s.texts[string(text)] || s.numbers.Spells(text)
}

// valuesFor returns what a flag's values, each VALUE or COLUMN=VALUE, say for a column that goes by one of some names.
func valuesFor(given, names []string) iter.Seq2[string, string] {
	return func(yield func(whole, value string) bool) {
		for _, whole := range given {
			if column, value := cutColumn(whole); (column == "" || findName(names, column) >= 0) && !yield(whole, value) {
				return
			}
		}
	}
}

// missingFor returns what --missing says for a column.
func missingFor(opts *raw.Options, names ...string) *spellings {
	s := &spellings{}
	for whole, value := range valuesFor(opts.Missing, names) {
		opts.Use("--missing " + whole)
		s.add(value)
	}
	return s
}

// MissingNumbers returns those that --missing gives for a channel whose values are no text. With namedOnly, a value
// without a channel's name is left to the tables of the import.
func MissingNumbers(opts *raw.Options, name string, namedOnly bool) (numbers cell.Sentinels) {
	for whole, value := range valuesFor(opts.Missing, []string{name}) {
		if more := cell.SentinelsOf([]string{value}); more != nil && (!namedOnly || value != whole) {
			opts.Use("--missing " + whole)
			numbers = append(numbers, more...)
		}
	}
	return numbers
}

func cutColumn(given string) (column, value string) {
	at := strings.LastIndexByte(given, '=')
	if at <= 0 || at == len(given)-1 {
		return "", given
	}
	return given[:at], given[at+1:]
}

// codeFlag returns a flag that names a code in a column, as a shell takes it.
func codeFlag(flag, column string, code cell.Code) string {
	return flag + " " + shellWord(column+"="+code.String())
}

var plainWord = regexp.MustCompile(`^[\w.,=+:/][\w.,=+:/-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Codes finds the numbers of a file that stand for missing values.
type Codes struct {
	File    *raw.File
	Options *raw.Options

	doubts []doubt
	// spreads has all values that [Codes.Remove] has seen, by channel.
	spreads map[string]*cell.Spread
}

// doubt is a number that may be real, or a code for a missing value.
type doubt struct {
	column string
	cell.Code
	// isAll says that the column has no other value.
	isAll bool
}

// Vector returns an empty one for a channel, which knows what the flags say of its values.
func (c *Codes) Vector(name string) cell.Vector {
	return cell.Vector{Missing: missingFor(c.Options, name).given, Rounds: c.Options.Rounds}
}

// isKept reports whether --not-missing names a code, in a column that goes by one of some names.
func (c *Codes) isKept(code cell.Code, names []string) bool {
	for whole, value := range valuesFor(c.Options.NotMissing, names) {
		if slices.Contains(cell.SentinelsOf([]string{value}), code.Value) {
			c.Options.Use("--not-missing " + whole)
			return true
		}
	}
	return false
}

// certain returns the codes that are stored as missing, and notes them.
func (c *Codes) certain(spread *cell.Spread, names ...string) (missing cell.Sentinels) {
	for _, code := range spread.Outliers() {
		isName := code.Count == 1 && code.Value > 0 && slices.Contains(stamp.Words(names[0]), "id")
		if code.Certain && !isName && !c.isKept(code, names) {
			missing = append(missing, code.Value)
			c.File.Notef("in %s, %s lies far outside the other values and is stored as missing (%s keeps it)", names[0], code, codeFlag("--not-missing", names[0], code))
		}
	}
	return missing
}

// addDoubts keeps the other codes of a whole column for [Codes.Check].
func (c *Codes) addDoubts(spread *cell.Spread, names ...string) {
	outliers := spread.Outliers()
	for _, code := range outliers {
		if !code.Certain && !c.isKept(code, names) {
			c.doubts = append(c.doubts, doubt{column: names[0], Code: code})
		}
	}
	if code, ok := spread.Constant(); ok && outliers == nil && !c.isKept(code, names) {
		c.doubts = append(c.doubts, doubt{names[0], code, true})
	}
}

// Remove returns one of a channel's series, with nulls in place of the certain codes.
func (c *Codes) Remove(values *tensor.Tensor, name string) *tensor.Tensor {
	wide, err := values.Cast(tensor.Float64)
	if err != nil || values.DType() == tensor.Bool {
		return values
	}
	var spread cell.Spread
	numbers, start := tensor.Data[float64](wide), 0
	for i, isValid := range values.Validity() {
		if !isValid {
			spread.Add(numbers[start:i])
			start = i + 1
		}
	}
	spread.Add(numbers[start:])
	return c.ofSeries(&spread, name).Null(values)
}

// ofSeries returns the certain codes of one series. The others are judged against all series of the channel.
func (c *Codes) ofSeries(spread *cell.Spread, name string) cell.Sentinels {
	if c.spreads == nil {
		c.spreads = map[string]*cell.Spread{}
	}
	if c.spreads[name] == nil {
		c.spreads[name] = &cell.Spread{}
	}
	c.spreads[name].Merge(spread)
	return c.certain(spread, name)
}

// Check returns an error if a number in doubt repeats. Its flags name every such number, since a file that has
// one code has more.
func (c *Codes) Check() error {
	for _, name := range slices.Sorted(maps.Keys(c.spreads)) {
		c.addDoubts(c.spreads[name], name)
	}
	first := slices.IndexFunc(c.doubts, func(d doubt) bool { return d.Count > 1 && !d.isAll })
	var missing, kept []string
	for _, d := range c.doubts {
		missing, kept = append(missing, codeFlag("--missing", d.column, d.Code)), append(kept, codeFlag("--not-missing", d.column, d.Code))
		if first < 0 && !d.isAll {
			c.File.Notef("in %s, %s lies far outside the other values, and is kept; if it stands for a missing one, give %s", d.column, d.Code, missing[len(missing)-1])
		}
	}
	if first < 0 {
		return nil
	}
	d := c.doubts[first]
	return fmt.Errorf("in column %s, %s occurs %s and lies far outside the other values, so it may be a code for a missing one; give %s if such values are missing, or %s if they are real",
		d.column, d.Code, cell.Count(d.Count, "time"), strings.Join(missing, " "), strings.Join(kept, " "))
}
