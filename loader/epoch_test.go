package loader_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/loader"
)

func remaining(t *testing.T, l *loader.Loader) (batches []string) {
	t.Helper()
	for batch, err := range l.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, show(batch))
	}
	return batches
}

func TestAnEpochIsThatPassOfALongerStreamAndAStateHoldsIt(t *testing.T) {
	opts := loader.Options{Shuffle: true, Seed: 3, Epochs: 3}
	longer := open(t, counting(7), opts)
	want := remaining(t, longer)[14:]
	opts.Epochs = 1
	l, resumed := open(t, counting(7), opts), open(t, counting(7), opts)
	if err := l.SetEpoch(2); err != nil {
		t.Fatal(err)
	}
	first, _ := l.Next(t.Context())
	state, err := l.State(t.Context())
	if err = errors.Join(err, resumed.Restore(t.Context(), state)); err != nil {
		t.Fatal(err)
	}
	if got := append([]string{show(first)}, remaining(t, resumed)...); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if err := longer.Restore(t.Context(), state); !errors.Is(err, loader.ErrState) {
		t.Errorf("a stream of three passes took the state of a later epoch of one: %v", err)
	}
	if err := l.SetEpoch(-1); !errors.Is(err, loader.ErrValue) {
		t.Errorf("a negative epoch gave %v", err)
	}
}

func TestWorkersInTurnGiveTheBatchesOfTheirRank(t *testing.T) {
	notThree := loader.Filter(func(row any) (bool, error) { return row != 3, nil })
	for _, operations := range [][]loader.Operation{nil, {notThree}} {
		opts := loader.Options{Operations: operations, BatchSize: 2, Shuffle: true, Rank: 1, WorldSize: 2}
		want := remaining(t, open(t, counting(27), opts))
		got := make([]string, len(want))
		for opts.Workers = 3; opts.Worker < opts.Workers; opts.Worker++ {
			for i, batch := range remaining(t, open(t, counting(27), opts)) {
				got[i*opts.Workers+opts.Worker] = batch
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
