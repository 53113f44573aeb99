package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/timef"
)

// evidence is what the files of one table say together: their columns and types, and what settles matters that one
// file leaves open. A nil evidence settles nothing.
type evidence struct {
	// columns are in the order first met. Their places are their slots in the stack.
	columns []*sharedColumn
	slots   map[channelName]int
	// counters holds the names of the columns that count the rows in every file that is long enough to tell.
	counters map[string]bool

	// headless says that the files have no header.
	headless       bool
	points, commas int
	// times has an element for each way in which files give their time.
	times []timeNames
	// digits are those of a time of day that is written as a number without its zeros.
	digits int
	// orders has a layout for each order of day and month that a file has shown.
	orders map[string]*stamp.Layout
}

// timeNames are the names of the columns of a file's time, and of all its columns.
type timeNames struct{ ofTime, all []string }

// lacks returns the name of a column that another file's time has beyond this one's, and that this file has too.
func (n timeNames) lacks(other timeNames) string {
	shared := len(n.ofTime)
	if shared == 0 || len(other.ofTime) <= shared || !slices.Equal(other.ofTime[:shared], n.ofTime) || !slices.Contains(n.all, other.ofTime[shared]) {
		return ""
	}
	return other.ofTime[shared]
}

// sharedColumn is a column as all files have it.
type sharedColumn struct {
	channelName
	role  role
	class class
	unit  string
	// dtype is set if every file declares the same one.
	dtype timef.DType
	// unnamed says that it has no name of its own, and ofTags that it holds the values of --pivot.
	unnamed, ofTags bool

	seen profile
	// votes has a bit for each class that a file gives it.
	votes uint
	// measures says that in some file it has enough numbers to show that it does not count the rows.
	measures bool
	// isText says that a flag or a file declares it to be text.
	isText bool
	// aliases are what else --not-missing calls it, such as its position.
	aliases []string
}

func newEvidence() *evidence {
	return &evidence{slots: map[channelName]int{}, counters: map[string]bool{}, orders: map[string]*stamp.Layout{}}
}

// mark returns the decimal mark that all files use, or 0.
func (e *evidence) mark() byte {
	if e == nil {
		return 0
	}
	return soleMark(e.points, e.commas)
}

// markOf is mark for one column.
func (e *evidence) markOf(name string) byte {
	if column := e.column(name); column != nil {
		return soleMark(column.seen.points, column.seen.commas)
	}
	return 0
}

func (e *evidence) column(name string) *sharedColumn {
	if e == nil {
		return nil
	}
	if slot, isKnown := e.slots[channelName{name: name}]; isKnown {
		return e.columns[slot]
	}
	return nil
}

// dateLayout returns the layout of the files whose dates are clear, or nil unless they agree.
func (e *evidence) dateLayout() *stamp.Layout {
	if e == nil || len(e.orders) != 1 {
		return nil
	}
	return slices.Collect(maps.Values(e.orders))[0]
}

func (e *evidence) leastDigits() int {
	if e == nil {
		return 0
	}
	return e.digits
}

// addTime refuses files of which one has only a part of another's time, since its rows would lie at midnight.
func (e *evidence) addTime(p *plan) error {
	own := timeNames{all: p.names()}
	for _, c := range p.timeColumns {
		own.ofTime = append(own.ofTime, p.columns[c].Name)
	}
	for _, other := range e.times {
		if name := cmp.Or(own.lacks(other), other.lacks(own)); name != "" {
			longer := max(strings.Join(own.ofTime, ","), strings.Join(other.ofTime, ","))
			return fmt.Errorf("only some of the files show that %s is a part of the time; if it is, give --time %s", name, shellWord(longer))
		}
	}
	if !slices.ContainsFunc(e.times, func(other timeNames) bool { return slices.Equal(own.ofTime, other.ofTime) }) {
		e.times = append(e.times, own)
	}
	if p.clock != nil && !p.clock.hasZeros {
		e.digits = max(e.digits, p.clock.digits)
	}
	return nil
}

// add takes account of a file.
func (e *evidence) add(p *plan) error {
	if len(e.columns) > 0 && p.headless != e.headless {
		return errors.New("some of the files have a header and some have none, so their columns cannot be matched; give each the header")
	}
	if err := e.addTime(p); err != nil {
		return err
	}
	e.headless = p.headless
	points, commas := p.marks()
	e.points, e.commas = e.points+points, e.commas+commas
	if k := p.clock; k != nil && k.layout != nil && k.layout.ChosenOrder() != "" {
		e.orders[k.layout.ChosenOrder()] = k.layout
	}
	names := p.channelNames()
	for c := range p.counters {
		if name := p.columns[c].Name; !slices.Contains(names, channelName{name: name}) {
			e.counters[name] = true
		}
	}
	for i, name := range names {
		channel := &p.channels[i]
		c := channel.column
		column, seen := &p.columns[c], &p.profiles[c]
		dtype := column.DType
		if column.Whole {
			dtype = ""
		}
		slot, known := e.slots[name]
		if !known {
			slot, e.slots[name] = len(e.columns), len(e.columns)
			e.columns = append(e.columns, &sharedColumn{
				channelName: name, role: channel.role, dtype: dtype, unnamed: p.unnamed[c], ofTags: p.tag >= 0 && channel.role == roleChannel && !p.asText[c],
			})
		}
		shared, class := e.columns[slot], p.classOf(c)
		if class == classStamp && column.Frame == stamp.Elapsed && seen.class() == classNumber { // as a length of time, in seconds
			class = classNumber
		}
		for _, given := range p.opts.NotMissing {
			alias, _ := cutColumn(given)
			if named, _ := p.findColumns("--not-missing", alias); slices.Contains(named, c) && !slices.Contains(shared.aliases, alias) {
				shared.aliases = append(shared.aliases, alias)
			}
		}
		unit := column.Unit
		if class == classNumber && !shared.ofTags {
			unit = cmp.Or(seen.unit, unit)
		}
		if unit != "" && shared.unit != "" && unit != shared.unit {
			return fmt.Errorf("column %s is in %s, but in %s in the files before; convert it, or import the files apart", column.Name, unit, shared.unit)
		}
		if dtype != shared.dtype {
			shared.dtype = ""
		}
		shared.unit = cmp.Or(shared.unit, unit)
		shared.seen.merge(seen)
		shared.measures = shared.measures || seen.cells[classNumber] > 2
		// A file may declare anything for a column that is empty.
		if seen.filled() > 0 || !p.surveyed || !known {
			shared.votes |= 1 << class
		}
		shared.isText = shared.isText || p.asText[c] || p.source.CodeColumns[c] && seen.cells[classNumber] > 0 || channel.role == roleUnit
	}
	return nil
}

// settle gives each column its type, once all files have been added.
func (e *evidence) settle() {
	for _, column := range e.columns {
		if column.measures {
			delete(e.counters, column.name)
		}
	}
	e.columns = slices.DeleteFunc(e.columns, func(c *sharedColumn) bool { return e.counters[c.name] })
	clear(e.slots)
	for slot, column := range e.columns {
		e.slots[column.channelName] = slot
		votes := column.votes &^ (1 << classMissing)
		class := column.seen.class()
		if bits.OnesCount(votes) == 1 {
			class = classOfVote(votes)
		}
		switch {
		case column.ofTags:
			column.class = classMixed
		case column.isText || class != classMissing && class != classNumber && class != classBool:
			column.class = classText
		default:
			column.class = max(class, classNumber)
		}
	}
}

func classOfVote(vote uint) class { return class(bits.TrailingZeros(vote)) }
