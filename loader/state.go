package loader

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const stateVersion = 1

// State is a checkpoint: how far the stream has been delivered, and what the stream is. It holds no data, and does
// not depend on batch size, ranks, threads or prefetch. Store it as JSON.
type State struct {
	// Version is that of the way in which the loader orders records.
	Version int `json:"version"`

	// What the stream is. Long descriptions end in a hash.
	Data       string `json:"data"`
	Recipe     string `json:"recipe"`
	Operations string `json:"operations"`
	Order      string `json:"order"`
	Seed       uint64 `json:"seed"`
	// Epochs is set only if a cursor can lie inside something that the stream's end has shaped, or if Epoch is not
	// zero. Other streams may resume with more epochs.
	Epochs int `json:"epochs,omitempty"`

	// Epoch is the one that [Loader.SetEpoch] chose.
	Epoch int64 `json:"epoch,omitempty"`
	// Rows counts the rows delivered to all ranks together.
	Rows int64 `json:"rows"`
	// Turn is the lane that gives the next row.
	Turn int `json:"turn,omitempty"`
	// Lanes holds for each lane a position, then an offset for each fan-out or pack. It is empty for a one-to-one
	// pipeline. A lane that only other ranks compute is nil; see [MergeStates].
	Lanes [][]int64 `json:"lanes,omitempty"`
}

// IsPartial reports whether the state lacks lanes that other ranks compute.
func (s State) IsPartial() bool {
	return slices.ContainsFunc(s.Lanes, func(lane []int64) bool { return lane == nil })
}

// MergeStates joins the partial states that ranks saved after the same step.
func MergeStates(states ...State) (State, error) {
	if len(states) == 0 {
		return State{}, errorf(ErrState, "there are no states to merge")
	}
	merged := states[0]
	merged.Lanes = slices.Clone(merged.Lanes)
	for i, state := range states {
		if differences := merged.differences(state); differences != "" {
			return State{}, errorf(ErrState, "state %d is of another stream than state 0: %s", i, differences)
		}
		if len(state.Lanes) != len(merged.Lanes) {
			return State{}, errorf(ErrState, "state %d or state 0 is damaged: only one of them has a place for its lane", i)
		}
		if state.Epoch != merged.Epoch {
			return State{}, errorf(ErrState, "state 0 is in epoch %d and state %d in epoch %d; save all ranks after the same step",
				merged.Epoch, i, state.Epoch)
		}
		if state.Rows != merged.Rows {
			return State{}, errorf(ErrState, "state 0 is at row %d and state %d at row %d; save all ranks after the same step",
				merged.Rows, i, state.Rows)
		}
		for lane, at := range state.Lanes {
			if at != nil {
				merged.Lanes[lane] = at
			}
		}
	}
	return merged, merged.checkWhole()
}

func (s State) checkWhole() error {
	if s.IsPartial() {
		return errorf(ErrState, "the state is partial, because its lanes were spread over ranks; merge the states of all ranks")
	}
	return nil
}

// differences lists how the stream of s differs from that of now.
func (s State) differences(now State) string {
	var found []string
	for _, part := range []struct {
		name       string
		saved, now any
	}{
		{"the state's version", s.Version, now.Version},
		{"the data", s.Data, now.Data},
		{"the recipe", s.Recipe, now.Recipe},
		{"the list of operations", s.Operations, now.Operations},
		{"the order", s.Order, now.Order},
		{"the seed", s.Seed, now.Seed},
		{"the number of epochs", s.Epochs, now.Epochs},
		{"the number of lanes", max(len(s.Lanes), 1), max(len(now.Lanes), 1)},
	} {
		if part.saved != part.now {
			found = append(found, fmt.Sprintf("%s differs (saved: %v; now: %v)", part.name, part.saved, part.now))
		}
	}
	return strings.Join(found, ", ")
}

// State returns a checkpoint of what Next has delivered. The first call fingerprints the source.
func (l *Loader) State(ctx context.Context) (State, error) {
	state, err := l.identify(ctx)
	if err != nil {
		return State{}, err
	}
	l.mu.Lock()
	at := l.at
	l.mu.Unlock()
	state = l.pipeline.stateIn(state, at.epoch)
	state.Rows, state.Turn, state.Lanes = at.rows, at.turn, nil
	for lane, from := range at.lanes {
		var numbers []int64
		if l.pipeline.computesLane(lane) {
			for o := from.offsets; o != nil; o = o.upstream {
				numbers = append(numbers, o.value)
			}
			numbers = append(numbers, from.position)
			slices.Reverse(numbers)
		}
		state.Lanes = append(state.Lanes, numbers)
	}
	return state, nil
}

// Restore moves the loader to a checkpoint, discarding what it has prefetched. A state of another stream is refused
// with [ErrState], and the loader stays where it was.
func (l *Loader) Restore(ctx context.Context, state State) error {
	now, err := l.identify(ctx)
	if err != nil {
		return err
	}
	if state.Version != stateVersion {
		return errorf(ErrState, "the state has version %d, and this loader reads version %d", state.Version, stateVersion)
	}
	if differences := state.differences(l.pipeline.stateIn(now, state.Epoch)); differences != "" {
		return errorf(ErrState, "%s", differences)
	}
	if err := state.checkWhole(); err != nil {
		return err
	}
	at, err := l.pipeline.placeOf(state)
	if err == nil {
		l.moveTo(&at)
	}
	return err
}

// stateIn sets a state's epoch. Where a later epoch starts depends on the passes in each.
func (p *pipeline) stateIn(state State, epoch int64) State {
	if state.Epoch = epoch; epoch > 0 {
		state.Epochs = p.Epochs
	}
	return state
}

// identify returns the state's description of the stream.
func (l *Loader) identify(ctx context.Context) (State, error) {
	l.mu.Lock()
	known := l.identity
	l.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	p := l.pipeline
	data, recipe, err := identify(ctx, p.source)
	if err != nil {
		return State{}, fmt.Errorf("fingerprinting the source: %w", err)
	}
	order := fmt.Sprintf("%s, %d an epoch", p.Sampler, p.Sampler.Len())
	if p.ShardCount > 1 {
		order = fmt.Sprintf("shard %d of %d, %s", p.ShardIndex, p.ShardCount, order)
	}
	state := State{
		Version:    stateVersion,
		Data:       fmt.Sprintf("%d rows, %s", p.rows, digest(data)),
		Recipe:     abbreviate(strings.TrimSpace(recipe + " " + p.Fingerprint)),
		Operations: abbreviate(fmt.Sprint(p.Operations)),
		Order:      abbreviate(order),
		Seed:       p.Seed,
		Lanes:      make([][]int64, len(p.beginning().lanes)),
	}
	if p.dependsOnEnd() {
		state.Epochs = p.Epochs
	}
	l.mu.Lock()
	l.identity = &state
	l.mu.Unlock()
	return state, nil
}

// abbreviate bounds a description, and keeps it unchanged by a trip through JSON.
func abbreviate(text string) string {
	const longest = 72
	short := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`<>&\`, r) {
			return '?'
		}
		return r
	}, strings.ReplaceAll(text, `"`, "'"))
	if short == text && len(text) <= longest {
		return text
	}
	return short[:min(len(short), longest)] + "... " + digest(text)
}

// dependsOnEnd reports whether an offset can count into a group that is cut short by the end of the stream.
func (p *pipeline) dependsOnEnd() bool {
	first := slices.IndexFunc(p.stages, func(s stage) bool { return s.groups })
	return first >= 0 && slices.ContainsFunc(p.stages[first+1:], func(s stage) bool { return s.hasOffset }) ||
		slices.ContainsFunc(p.stages, func(s stage) bool { return s.looksAhead })
}

func (p *pipeline) offsetCount() (n int) {
	for _, s := range p.stages {
		if s.hasOffset {
			n++
		}
	}
	return n
}

func (p *pipeline) beginning() place {
	var at place
	for lane := 0; lane < p.Lanes && !p.oneToOne; lane++ {
		from := cursor{position: int64(lane)}
		for range p.offsetCount() {
			from = from.with(0)
		}
		at.lanes = append(at.lanes, from)
	}
	return at
}

// placeOf checks the numbers in a state of this stream.
func (p *pipeline) placeOf(state State) (place, error) {
	damaged := errorf(ErrState, "the state is damaged: its place is not one that this loader can have saved")
	isOutOfRange := func(n int64) bool { return n < 0 || n > unbounded }
	if state.Epoch < 0 || isOutOfRange(state.Rows) || state.Turn < 0 || state.Turn >= p.Lanes || len(state.Lanes) != len(p.beginning().lanes) {
		return place{}, damaged
	}
	if p.laneGroups() > 1 && int64(state.Turn) != state.Rows%int64(p.Lanes) {
		return place{}, errorf(ErrState, "the state was saved after a lane had ended, so it cannot resume with lanes spread over ranks")
	}
	at := place{epoch: state.Epoch, rows: state.Rows, turn: state.Turn}
	reached := state.Rows
	if !p.oneToOne {
		reached = 0
	}
	for lane, numbers := range state.Lanes {
		if len(numbers) != 1+p.offsetCount() || slices.ContainsFunc(numbers, isOutOfRange) ||
			numbers[0]%int64(p.Lanes) != int64(lane) {
			return place{}, damaged
		}
		from := cursor{position: numbers[0]}
		for _, skip := range numbers[1:] {
			from = from.with(skip)
		}
		at.lanes = append(at.lanes, from)
		reached = max(reached, from.position-int64(p.Lanes)+1)
	}
	if reached > p.positions {
		return place{}, errorf(ErrState, "the state is at position %d, past this stream's %d; ask for more epochs", reached, p.positions)
	}
	return at, nil
}
