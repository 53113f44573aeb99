package step

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/tensor"
)

// Roles is the key covariates. The list of channels has the past-only ones after the targets, and then the known ones.
type Roles struct {
	PastOnly []string `json:"past_only,omitzero"`
	Known    []string `json:"known,omitzero"`
	Static   []string `json:"static,omitzero"`
}

// Annotations names the fields that are static covariates.
func (r Roles) Annotations() []string { return r.Static }

// Places returns where the past-only and the known channels are in a list.
func (r Roles) Places(l *signal.List) (pastOnly, known []int) {
	return signal.Places(l.Targets, len(r.PastOnly)), signal.Places(l.Targets+len(r.PastOnly), len(r.Known))
}

// Covariates adds channels and fields that help to predict the targets.
var Covariates = &Step[Roles]{
	Key: recipe.Key[Roles]{
		Name: "covariates", Doc: "Channels and fields that help to predict the targets.",
		Syntax: recipe.Then(recipe.Object("", func(r *Roles) []recipe.Property {
			return []recipe.Property{
				recipe.Prop("past_only", "Channels whose future is unknown.", &r.PastOnly, recipe.Names),
				recipe.Prop("known", "Channels that are known ahead.", &r.Known, recipe.Names),
				recipe.Prop("static", "Fields.", &r.Static, recipe.Names),
			}
		}, nil), func(e recipe.Entry, r *Roles) Roles {
			all := slices.Concat(r.PastOnly, r.Known, r.Static)
			for i, name := range all {
				if slices.Contains(all[:i], name) {
					e.Fail("%q has two roles", name)
				}
			}
			return *r
		}),
	},
	Does: [phases]func(*Build, Roles) error{
		Signals: func(b *Build, r Roles) error {
			b.Spec.Covariates = slices.Concat(r.PastOnly, r.Known)
			return nil
		},
		Learn:   func(b *Build, r Roles) error { return cmp.Or(learnCategories(b), learnStatics(b, r.Static)) },
		Columns: addCovariates,
	},
}

// learnCategories collects the texts of each channel of text.
func learnCategories(b *Build) error {
	if b.Fit.IsGiven || !slices.Contains(b.Signals.IsText, true) {
		return nil
	}
	ranges, err := b.Windows.Splits.Cover(b.Windows.Splits.Learning())
	if err != nil {
		return err
	}
	var mu sync.Mutex
	symbols := map[int32]map[float64]bool{} // by channel
	err = b.Signals.EachRecord(b.Context, "reading categories", func(r *signal.Reader) error {
		pieces, err := ranges(r.Number)
		for i := 0; i < len(pieces) && err == nil; i++ {
			r.Seek(r.Number, pieces[i].Split, pieces[i].Limit)
			err = r.Scan(r.TracksWhere((*signal.Track).IsText), pieces[i].Range, func(block *signal.Block) error {
				mu.Lock()
				defer mu.Unlock()
				channel := r.Tracks[block.Track].Channel
				if symbols[channel] == nil {
					symbols[channel] = map[float64]bool{}
				}
				seen := symbols[channel]
				block.Runs(func(_ source.Range, symbol float64) {
					if !math.IsNaN(symbol) && !seen[symbol] {
						seen[symbol] = true
					}
				})
				return nil
			})
		}
		return err
	})
	for channel, name := range b.Signals.Names {
		if b.Signals.IsText[channel] {
			texts := []string{}
			for symbol := range symbols[int32(channel)] {
				texts = append(texts, b.Signals.Text(symbol))
			}
			slices.Sort(texts)
			b.Fit.Categories[name] = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
		}
	}
	return err
}

func addCovariates(b *Build, r Roles) error {
	pastOnly, known := r.Places(&b.Signals.List)
	return cmp.Or(addRole(b, "past_only_", pastOnly, false), addRole(b, "known_", known, true), addStatics(b, r.Static))
}

// addRole adds the numbers and the codes among some channels. A role without one of the two has no keys for it.
func addRole(b *Build, prefix string, channels []int, hasFuture bool) error {
	var numbers []int
	codes := &codeColumn{part: b.Part}
	for _, channel := range channels {
		name := b.Signals.Names[channel]
		categories, hasCategories := b.Fit.Categories[name]
		if !b.Signals.IsText[channel] && !hasCategories {
			numbers = append(numbers, channel)
		} else if !hasCategories {
			return b.noCategories(name)
		} else if err := codes.add(b.Signals, channel, categories); err != nil {
			return err
		}
	}
	if numbers != nil {
		column, err := b.newSeries(prefix, batch.Covariates, 0, numbers, hasFuture)
		if err == nil {
			err = b.add("covariates", batch.OfRecord, column)
		}
		if err != nil {
			return err
		}
	}
	if codes.channels == nil {
		return nil
	}
	context, future := b.stepAxes(0)
	rows := batch.Axis{Name: batch.Channel, Size: len(codes.channels)}
	if codes.keys = []batch.Key{{Name: prefix + "codes", DType: tensor.Int64, Axes: []batch.Axis{rows, context}}}; hasFuture && b.Windows.HasHorizon() {
		codes.keys = append(codes.keys, batch.Key{Name: prefix + "future_codes", DType: tensor.Int64, Axes: []batch.Axis{rows, future}})
	}
	return b.add("covariates", batch.OfRecord, codes)
}

func (b *Build) noCategories(name string) error {
	return b.Errorf("fit", "has no categories for %q, which holds text here; save the fit with the recipe that you use it in", name)
}

// codeColumn holds channels of text as codes.
type codeColumn struct {
	keys     []batch.Key
	part     *batch.Part
	channels []int
	codes    [][]float32 // by row and symbol. They are nil for a channel that holds no text in this data.
	// ofNumbers has, by row, the codes of a channel that was text in a fit, and is numbers here since no cell had a word.
	ofNumbers []map[float32]float32
}

func (c *codeColumn) add(s *signal.Signals, channel int, categories []string) error {
	var codes []float32
	var numbers map[float32]float32
	for i := 0; !s.IsText[channel] && i < len(categories); i++ {
		if number, err := strconv.ParseFloat(categories[i], 32); err == nil {
			if numbers == nil {
				numbers = map[float32]float32{}
			}
			numbers[float32(number)] = float32(i + 1)
		}
	}
	for i := 0; s.IsText[channel] && i < len(categories); i++ {
		symbol, err := s.Symbol(categories[i])
		if err != nil {
			return err
		}
		codes = append(codes, make([]float32, max(int(symbol)+1-len(codes), 0))...)
		codes[int(symbol)] = float32(i + 1)
	}
	c.channels, c.codes = append(c.channels, channel), append(c.codes, codes)
	c.ofNumbers = append(c.ofNumbers, numbers)
	return nil
}

func (c *codeColumn) Keys() []batch.Key { return c.keys }

// ReadSteps gives codes, with 0 for what is missing or unseen.
func (c *codeColumn) ReadSteps(w *batch.Worker, e *batch.Example, into *batch.Steps) error {
	at := &e.Places[0]
	into.Kind, into.Group, into.Source = batch.Codes, 0, c
	into.Resize(len(c.channels), at.Len(), at.Horizon*int64(len(c.keys)-1))
	for i, row := range into.Rows {
		symbols, err := w.Scaled(trackOf(w, c.channels[i]), at.From, row, signal.Unchanged)
		if err != nil {
			return err
		}
		for step, symbol := range symbols {
			if symbol >= 0 && symbol < float32(len(c.codes[i])) {
				row[step] = c.codes[i][int(symbol)]
			} else {
				row[step] = c.ofNumbers[i][symbol]
			}
		}
	}
	return nil
}

func (c *codeColumn) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	if err := cmp.Or(c.ReadSteps(w, e, &w.Own), edit(c.part, w, e)); err != nil {
		return err
	}
	at := &e.Places[0]
	for i, codes := range w.Own.Rows {
		putCodes(batch.Cells[int64](row, 0)[int64(i)*row.Array(0).Width+at.Column:], codes[at.Skip:][:at.Kept], 0)
		if len(c.keys) > 1 {
			putCodes(batch.Cells[int64](row, 1)[int64(i)*row.Array(1).Width:], codes[w.Own.Context:], 0)
		}
	}
	return nil
}

// CheckKnown returns the check that refuses a forecast whose known covariates end before its horizon does.
func CheckKnown(b *Build, r Roles) window.Check {
	first, windows, errorf := b.Signals.Targets+len(r.PastOnly), b.Windows, b.Errorf
	return func(reader *signal.Reader, _ int64) (window.Judge, error) {
		return func(e *window.Example) (window.Verdict, error) {
			c := windows.Cut(e, 0)
			for _, t := range reader.TracksWhere(func(t *signal.Track) bool { return int(t.Channel) >= first && t.IsPresent() }) {
				// A text may be empty on most days, so only its rows must be there.
				end, err := reader.Tracks[t].Covers().To, error(nil)
				if !reader.Tracks[t].IsText() {
					end, err = reader.ObservedEnd(t)
				}
				if err == nil && end < c.To+c.Horizon {
					err = errorf("covariates.known", "%q of %s is known for %d steps after the last target, and the horizon is %d; "+
						"add rows for the steps ahead with the target left empty, or make it past_only",
						reader.Names[reader.Tracks[t].Channel], reader.Describe(e.Record), max(end-c.To, 0), c.Horizon)
				}
				if err != nil {
					return window.Verdict{}, err
				}
			}
			return window.Verdict{}, nil
		}, nil
	}
}
