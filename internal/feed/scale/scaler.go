// Package scale measures channels, and reads them as float32 after subtracting a baseline and normalising.
package scale

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/values/block"
)

// Scaler scales the channels of examples. It is safe for concurrent use.
type Scaler struct {
	spec    Spec
	signals *signal.Signals
	windows *window.Windows
	errorf  recipe.Errorf

	scopes    []recipe.Choice // by channel
	fixed     []Scaling       // by channel; Unscaled unless its scope is the train split
	baselines []source.Range  // by group, counted from a window's start
	learned   map[string]Scaling
	records   []recordScalings
	ofRecord  population
}

type recordScalings struct {
	measuring sync.Mutex
	tracks    atomic.Pointer[[]Scaling]
}

// Inputs are what a scaler is made from.
type Inputs struct {
	Spec     Spec
	Baseline *[2]*recipe.Size
	Signals  *signal.Signals
	Windows  *window.Windows
	// Index lists the examples of a split.
	Index func(split int32) (*window.Index, error)
	// Given holds the scalings of a fit by channel, and is nil if they are to be measured.
	Given map[string]Scaling
	// Statics are the names that normalize.except may have besides those of channels.
	Statics []string
	Errorf  recipe.Errorf
}

// New measures the train split, if any channel is scaled over it.
func New(ctx context.Context, in Inputs) (*Scaler, error) {
	s := &Scaler{spec: in.Spec, signals: in.Signals, windows: in.Windows, errorf: in.Errorf, learned: map[string]Scaling{}}
	s.fixed = slices.Repeat([]Scaling{Unscaled}, len(s.signals.Names))
	if err := s.placeBaseline(in.Baseline); err != nil {
		return nil, err
	}
	if err := s.assignScopes(&in); err != nil {
		return nil, err
	}
	if s.spec.Over == OverRecord {
		if err := s.prepareRecords(ctx, &in); err != nil {
			return nil, err
		}
	}
	if slices.Contains(s.scopes, OverTrain) {
		if err := s.learn(ctx, &in); err != nil {
			return nil, err
		}
	}
	return s, s.checkPrecision(ctx)
}

func (s *Scaler) placeBaseline(ends *[2]*recipe.Size) error {
	for g := 0; ends != nil && g < len(s.signals.Groups); g++ {
		part := source.Range{To: s.windows.Size(g)}
		for i, end := range []*int64{&part.From, &part.To} {
			if ends[i] != nil {
				steps, err := s.windows.AroundOnset(g, *ends[i], *ends[i])
				if *end = steps.From - s.windows.FromOnset(g); err != nil {
					return s.errorf("baseline", "%w", err)
				}
			}
		}
		if part.From < 0 || part.To > s.windows.Size(g) || part.Len() < 1 {
			return s.errorf("baseline", "must be at least one step, and lie between the window's from and to")
		}
		s.baselines = append(s.baselines, part)
	}
	return nil
}

// assignScopes scales covariates over the train split, if there is one and anything is scaled.
func (s *Scaler) assignScopes(in *Inputs) error {
	s.scopes = make([]recipe.Choice, len(s.signals.Names))
	for channel, name := range s.signals.Names {
		_, isGiven := in.Given[name]
		if channel < s.signals.Targets {
			s.scopes[channel] = s.spec.Over
		} else if !s.signals.IsText[channel] && s.spec.Over != "" && (isGiven || in.Given == nil && s.windows.Splits.HasTrain()) {
			s.scopes[channel] = OverTrain
		}
	}
	for _, name := range s.spec.Except {
		channels, err := s.signals.Matching(name)
		if err != nil && !slices.Contains(in.Statics, name) {
			return s.errorf("normalize.except", "%w", err)
		}
		for _, channel := range channels {
			s.scopes[channel] = ""
		}
	}
	return nil
}

// populationOf returns the steps of a split, or with a baseline its windows.
func (s *Scaler) populationOf(in *Inputs, split int32, ranges func(record int32) ([]window.Piece, error)) (population, error) {
	if s.baselines == nil {
		return stepsIn(ranges), nil
	}
	x, err := in.Index(split)
	if err != nil {
		return nil, err
	}
	return s.windowsIn(x), nil
}

func (s *Scaler) prepareRecords(ctx context.Context, in *Inputs) (err error) {
	splits, split := s.windows.Splits, int32(window.EverySplit)
	if splits.AreByTime() {
		split, err = splits.Find("normalize", window.Train)
	} else if s.windows.HasHorizon() && !splits.AreAbsent() {
		err = s.errorf("normalize", "record would scale each context by its own future; use normalize: window or normalize: train")
	} else if s.windows.HasHorizon() && !s.windows.AreAtEnd() {
		progress.Note(ctx, "without splits, record scales each context by its own future too; for a backtest, use window or splits by time (normalize)")
	}
	if err != nil {
		return err
	}
	s.records = make([]recordScalings, len(s.signals.Records))
	s.ofRecord, err = s.populationOf(in, split, func(record int32) ([]window.Piece, error) {
		pieces, err := splits.Ranges(nil, record)
		return slices.DeleteFunc(pieces, func(in window.Piece) bool { return split >= 0 && in.Split != split }), err
	})
	return err
}

func (s *Scaler) learn(ctx context.Context, in *Inputs) error {
	found, err := s.trainScalings(ctx, in)
	if err != nil {
		return err
	}
	var unseen []int32
	for channel, name := range s.signals.Names {
		if s.scopes[channel] != OverTrain {
			continue
		}
		by := found[int32(channel)]
		if s.learned[name] = by; by == (Scaling{}) {
			unseen = append(unseen, int32(channel))
			continue
		}
		if err := s.checkFinite(by, 0, int32(channel)); err != nil {
			return err
		}
		s.fixed[channel] = by
	}
	return s.checkUnseen(ctx, in, unseen)
}

func (s *Scaler) trainScalings(ctx context.Context, in *Inputs) (map[int32]Scaling, error) {
	isWanted := func(channel int32) bool { return s.scopes[channel] == OverTrain }
	if in.Given != nil {
		return s.take(in.Given, isWanted)
	}
	train, err := s.windows.Splits.Find("normalize", window.Train)
	if err != nil {
		return nil, err
	}
	found, err := s.measureSplit(ctx, in, train, isWanted)
	if err == nil && len(found) == 0 && s.spec.Over == OverTrain {
		err = s.errorf("normalize", "the train split is empty, so it has no statistics; change splits, or normalise by record or window")
	}
	return found, err
}

// checkUnseen refuses the channels that the train split says nothing of, unless they have no value to scale anywhere.
func (s *Scaler) checkUnseen(ctx context.Context, in *Inputs, unseen []int32) error {
	if unseen == nil {
		return nil
	}
	found, err := s.measureSplit(ctx, in, window.EverySplit, func(channel int32) bool { return slices.Contains(unseen, channel) })
	if err != nil || len(found) == 0 {
		return err
	}
	return s.errorf("normalize", "%q has no observed step in the train split, so its other steps cannot be scaled; "+
		"leave the channel out, or name it in normalize.except", s.signals.Names[slices.Min(slices.Collect(maps.Keys(found)))])
}

func (s *Scaler) take(given map[string]Scaling, isWanted func(int32) bool) (map[int32]Scaling, error) {
	taken := map[int32]Scaling{}
	for channel, name := range s.signals.Names {
		by, found := given[name]
		for other := range given {
			if !found && strings.EqualFold(other, name) {
				by, found = given[other], true
			}
		}
		if isWanted(int32(channel)) && !(found && (by.Scale > 0 || by == Scaling{})) {
			return nil, s.errorf("fit", "has no statistics for the channel %q; save the fit with the recipe that you use it in", name)
		}
		taken[int32(channel)] = by
	}
	return taken, nil
}

// Learned returns, by name, the scalings of the channels that are scaled over the train split. One without an observed
// step there has the zero Scaling.
func (s *Scaler) Learned() map[string]Scaling { return s.learned }

func (s *Scaler) checkFinite(by Scaling, record, channel int32) error {
	if by.IsFinite() {
		return nil
	}
	return s.errorf("normalize", "%q of %s holds values that are infinite or beyond float32, so it has no mean; "+
		"leave the channel or the record out", s.signals.Names[channel], s.signals.Describe(record))
}

func (s *Scaler) hasBaseline(t *signal.Track) bool {
	return s.baselines != nil && int(t.Channel) < s.signals.Targets
}

// Fixed returns the scaling of a channel, and whether every example has it.
func (s *Scaler) Fixed(channel int) (Scaling, bool) {
	return s.fixed[channel], channel >= s.signals.Targets || s.baselines == nil && (s.scopes[channel] == "" || s.scopes[channel] == OverTrain)
}

// subtractBaseline corrects a window, and returns what it subtracted. If the baseline has no observed step, the whole
// window is missing.
func (s *Scaler) subtractBaseline(t *signal.Track, values []float64) float64 {
	if !s.hasBaseline(t) {
		return 0
	}
	part := s.baselines[t.Group]
	sum := summaryOf("", values[part.From:part.To])
	if sum.Count == 0 {
		block.Fill(values, math.NaN())
	}
	for i := range values {
		values[i] -= sum.Mean
	}
	return sum.Mean
}
