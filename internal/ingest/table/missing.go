package table

import (
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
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

// spellingsFor returns what the values of --missing or --not-missing, each VALUE or COLUMN=VALUE, say for a column
// that goes by one of some names.
func spellingsFor(flags []string, names ...string) *spellings {
	s := &spellings{}
	for _, given := range flags {
		if column, value := cutColumn(given); column == "" || findName(names, column) >= 0 {
			s.add(value)
		}
	}
	return s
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

// outlyingCodes returns the numbers that are known codes for a missing value and lie far outside the others of a
// column, unless flags have said what they are. The certain ones are noted as missing, and the others are in doubt.
func outlyingCodes(f *raw.File, opts *raw.Options, spread *cell.Spread, names ...string) (missing cell.Sentinels, doubted []cell.Code) {
	kept := spellingsFor(opts.NotMissing, names...).numbers
	for _, code := range spread.Outliers() {
		switch {
		case slices.Contains(kept, code.Value):
		case code.Certain:
			missing = append(missing, code.Value)
			f.Notef("in %s, %s lies far outside the other values and is stored as missing (%s keeps it)", names[0], code, codeFlag("--not-missing", names[0], code))
		default:
			doubted = append(doubted, code)
		}
	}
	return missing, doubted
}

// withoutCodes returns a series that a row or a cell holds, with nulls in place of certain codes.
func (t *schema) withoutCodes(values *tensor.Tensor, name string) *tensor.Tensor {
	if values.DType() == tensor.Bool {
		return values
	}
	wide, err := values.Cast(tensor.Float64)
	if err != nil {
		return values
	}
	numbers := tensor.Data[float64](wide)
	if !slices.ContainsFunc(numbers, cell.IsCode) {
		return values
	}
	var spread cell.Spread
	for i := range numbers {
		if !values.IsNull(i) {
			spread.Add(numbers[i : i+1])
		}
	}
	missing, _ := outlyingCodes(t.file, t.opts, &spread, name)
	return missing.Null(values)
}
