package table

import (
	"bytes"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/units"
)

// class is what a cell looks like. Of two classes that are equally common in a column, the earlier is its type.
type class uint8

const (
	classMissing class = iota
	classNumber
	classStamp
	classBool
	// classSeries is a list of numbers or of stamps.
	classSeries
	classText
	classes
	// classMixed is the column of values under --pivot, which has numbers for some tags and text for others.
	classMixed
)

// look is the class of a cell, with what else its column needs to know.
type look struct {
	class class
	marks cell.Marks
	unit  []byte
	shape stamp.Shape
}

func lookAt(text []byte) look {
	if marks := cell.MarksOf(text); marks != 0 {
		return look{class: classNumber, marks: marks}
	}
	if cell.IsMissing(text) {
		return look{class: classMissing}
	}
	if shape := stamp.ShapeOf(text); shape != stamp.NoStamp {
		return look{class: classStamp, shape: shape}
	}
	if _, ok := cell.Bool(text); ok {
		return look{class: classBool}
	}
	if isSeries(text) {
		return look{class: classSeries}
	}
	if number, unit := cell.CutUnit(text); len(unit) > 0 && len(unit) < 12 {
		if marks := cell.MarksOf(number); marks != 0 && isUnit(unit) {
			return look{class: classNumber, marks: marks, unit: unit}
		}
	}
	return look{class: classText}
}

// IsValue reports whether a trimmed cell is a number, a time, a boolean, a list of numbers or a missing value.
// A separator that gives many such cells is likely to be the right one.
func IsValue(text []byte) bool { return lookAt(text).class != classText }

func isUnit(text []byte) bool {
	if bytes.ContainsAny(text, "$€£¥₹") {
		return true
	}
	_, ok := units.Interpret(string(text))
	return ok
}

// isSeries judges a list by its first item.
func isSeries(text []byte) bool {
	if !cell.IsList(text) {
		return bareSeparator(text) != 0
	}
	if text[0] == '(' && bytes.IndexByte(text, ',') < 0 {
		return false
	}
	body := bytes.TrimLeft(text[bytes.IndexAny(text, "[({"):], "[({ \t\r\n")
	if end := bytes.IndexAny(body, ",;])}"); end >= 0 {
		if body[end] == ')' && bytes.IndexByte(body[:end], '(') >= 0 {
			end++
		}
		body = body[:end]
	}
	if len(body) > 0 && body[0] != '"' && body[0] != '\'' && stamp.ShapeOf(body) == stamp.NoStamp && !bytes.HasSuffix(body, []byte(")")) {
		body, _, _ = bytes.Cut(body, []byte(" "))
	}
	list, ok := cell.ParseList(append(append([]byte{'['}, body...), ",]"...))
	if !ok || len(list.Items) == 0 || text[0] == '{' && bytes.IndexByte(text, ':') >= 0 {
		return false
	}
	first := list.Items[0]
	return len(first) > 0 && (cell.MarksOf(first) != 0 || cell.IsMissing(first) || stamp.ShapeOf(first) != stamp.NoStamp)
}

// bareSeparator returns what parts the numbers in a cell such as "1.5 2.5 4", or 0 if it is no such list.
// Three items are the least, since two are more likely a slip of the keyboard.
func bareSeparator(text []byte) byte {
	_, kind, n := cell.Prefix(text, '.')
	if kind == cell.NotNumber || n == len(text) || bytes.IndexByte([]byte(",; |"), text[n]) < 0 {
		return 0
	}
	items := 0
	for item := range bytes.SplitSeq(text, text[n:n+1]) {
		if _, kind := cell.Plain(cell.Trim(item), '.'); kind != cell.NotNumber {
			items++
		} else if !cell.IsMissing(cell.Trim(item)) {
			return 0
		}
		if items == 8 {
			break
		}
	}
	if items < 3 {
		return 0
	}
	return text[n]
}

// commonest returns the class with the highest count, apart from missing cells unless all are.
func commonest(counts *[classes]int) class {
	best := classMissing
	for c := classNumber; c < classes; c++ {
		if counts[c] > 0 && (best == classMissing || counts[c] > counts[best]) {
			best = c
		}
	}
	return best
}

// beginsWithNumber reports whether a text is like "1.5*", "<0.05" or "12 E", and unlike the name "3A".
func beginsWithNumber(text []byte) bool {
	text = bytes.TrimLeft(text, "<>=~' ")
	for _, mark := range []byte(".,") {
		if _, kind, n := cell.Prefix(text, mark); kind != cell.NotNumber && (n == len(text) || text[n] == ' ' || bytes.IndexByte(text[:n-1], mark) >= 0) {
			return true
		}
	}
	return false
}
