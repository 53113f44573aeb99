package facts

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// pairing is --on: the fields of a record, and the columns of a table, whose values must agree.
type pairing struct{ fields, columns []string }

func parsePairing(text string) (p pairing, err error) {
	if text == "" {
		return p, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		field, column, renamed := strings.Cut(part, "=")
		if !renamed {
			column = field
		}
		if field, column = strings.TrimSpace(field), strings.TrimSpace(column); field == "" || column == "" {
			return p, fmt.Errorf("--on takes FIELD or FIELD=COLUMN, with commas between several, but is %q", text)
		}
		p.fields, p.columns = append(p.fields, field), append(p.columns, column)
	}
	return p, nil
}

const keySeparator = ", "

// keyOf returns the values of the pairing's fields as one text, or false if one of them is absent.
func (p pairing) keyOf(fields []raw.Field) (string, bool) {
	parts := make([]string, len(p.fields))
	for i, name := range p.fields {
		at := findField(fields, name)
		if at < 0 || fields[at].Name == FileField {
			return "", false
		}
		parts[i] = keyText(fields[at].Value)
	}
	return joinKey(parts), len(parts) > 0
}

func joinKey(parts []string) string {
	if len(parts) > 1 {
		for i, part := range parts {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, keySeparator)
}

// keyText spells a value so that equal numbers, and paths however they are written, are equal texts.
func keyText(value any) string {
	text := norm.NFC.String(strings.TrimSpace(valueText(value)))
	return cell.ByValue(strings.TrimPrefix(strings.ReplaceAll(text, `\`, "/"), "./"))
}

// fileKeys returns the ways in which a table may name a file, from its whole path down to its stem.
func fileKeys(f *raw.File, paths find.Paths) (keys []string) {
	folder, base := filepath.Split(paths.Absolute(f.Name))
	for {
		keys = append(keys, keyText(folder+base), keyText(folder+f.Base()), keyText(folder+f.Stem()))
		var more bool
		if _, folder, more = strings.Cut(folder, "/"); !more {
			return keys
		}
	}
}
