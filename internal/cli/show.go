package cli

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/timef"
)

var shownKinds = map[string]timef.Kind{"record": timef.KindRecord, "signal": timef.KindSignal, "task": timef.KindTask}

func showCommand(a *app) *cobra.Command {
	var parent string
	steps := uint(10)
	command := &cobra.Command{
		Use:   "show DATASET record|signal|task ID",
		Short: "Show one object",
		Long:  "Show prints one object. ID is its number or its key; a plain number is tried as an ID first.",
		Example: `  timeloom show ecg record 1
  timeloom show ecg signal 7 --steps 100 --json`,
		Args: cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, kind := command.Context(), shownKinds[args[1]]
			if kind == "" {
				return usagef("cannot show a %q; use record, signal or task", args[1])
			}
			dataset, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			id, err := strconv.ParseInt(args[2], 10, 64)
			if parent == "" {
				id, err = findID(ctx, dataset, kind, args[2])
			} else if err != nil {
				return usagef("with --parent, the ID must be a number, not %q", args[2])
			}
			if err != nil {
				return err
			}
			shown, err := describe(ctx, dataset, kind, id, parent, int64(steps))
			if err != nil {
				return err
			}
			return a.print(shown, func(w io.Writer) { writeOutline(w, shown, "", "") })
		},
	}
	command.Flags().StringVar(&parent, "parent", "", "take ID as that of the parent with this `ALIAS` or release, and show its copy")
	command.Flags().UintVar(&steps, "steps", steps, "show a signal's first `N` values")
	return command
}

// findID takes text as an ID if it is a number as one writes it, and else, or failing that, as a key.
func findID(ctx context.Context, dataset *timeloom.Dataset, kind timef.Kind, text string) (int64, error) {
	var notAnID error
	if id, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(id, 10) == text {
		if notAnID = dataset.CheckIDs(ctx, kind, id); !errors.Is(notAnID, timef.ErrNotFound) && !errors.Is(notAnID, timef.ErrInvalid) {
			return id, notAnID
		} else if id < 1 {
			notAnID = timef.Errorf(timef.ErrInvalid, "there is no ID %d: IDs start at 1", id)
		}
	}
	ids, err := dataset.IDsOfKeys(ctx, kind, text)
	if errors.Is(err, timef.ErrNotFound) && notAnID != nil {
		return 0, notAnID
	}
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

func findIDs(ctx context.Context, dataset *timeloom.Dataset, kind timef.Kind, texts []string) (ids []int64, err error) {
	for _, text := range texts {
		id, err := findID(ctx, dataset, kind, text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func describe(ctx context.Context, dataset *timeloom.Dataset, kind timef.Kind, id int64, parent string, steps int64) (outline, error) {
	options := &timeloom.GetOptions{Parent: parent, Load: timef.LoadPlan{Text: true}}
	switch kind {
	case timef.KindRecord:
		record, err := dataset.GetRecord(ctx, id, options)
		if err != nil {
			return nil, err
		}
		return recordOutline(record), nil
	case timef.KindTask:
		task, err := dataset.GetTask(ctx, id, options)
		if err != nil {
			return nil, err
		}
		return taskOutline(task), nil
	}
	signal, record, err := dataset.GetSignal(ctx, id, options)
	if err != nil {
		return nil, err
	}
	head, err := headOutline(ctx, signal, min(steps, signal.Values.Len()))
	return append(append(signalOutline(signal), member{"record_id", record.ID}), head...), err
}
