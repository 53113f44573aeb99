package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/loader"
)

type batchesFlags struct {
	recipe, cache string
	shuffle       bool
	steps         int64
	examples      timeloom.ExamplesOptions
	batches       timeloom.BatchOptions
	run           drain.Options
}

// batchesResult is what the command prints.
type batchesResult struct {
	*drain.Summary
	Classes  []any                    `json:"classes"`
	Datasets []timeloom.ExampleCounts `json:"datasets"`
}

func batchesCommand(a *app) *cobra.Command {
	var f batchesFlags
	command := &cobra.Command{
		Use:   "batches [DATASET] [--recipe FILE]",
		Short: "Run a recipe, and print shapes, counts and the rate",
		Long: `Run a recipe over a dataset, and print the shapes of a batch, the examples, classes and drops of each split, and the rate.
A recipe with a mix names its own datasets, and takes no DATASET.`,
		Example: `  timeloom batches sensors --recipe recipe.yaml --split train --batch-size 32
  timeloom batches sensors --recipe recipe.yaml --shuffle --steps 100 --state run.json -o part.npz
  timeloom batches --recipe mix.yaml --steps 1000 --rank 1 --world-size 4`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.settle(command.Flags().Changed); err != nil {
				return err
			}
			f.examples.Threads = a.threads
			result, err := f.read(command.Context(), a, args)
			if err != nil {
				return err
			}
			return a.print(result, result.write)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.recipe, "recipe", "", "the recipe's YAML `FILE` (default: each record is an example)")
	flags.StringVar(&f.examples.Split, "split", "", "read the split `NAME`, or all (default: all, unless shuffled)")
	flags.IntVar(&f.batches.BatchSize, "batch-size", 32, "`N` rows for each rank in a step")
	flags.BoolVar(&f.shuffle, "shuffle", false, "read each epoch in a new order")
	flags.Uint64Var(&f.batches.Seed, "seed", 0, "the `NUMBER` that seeds the order, crops and augmentation")
	flags.IntVar(&f.batches.Epochs, "epochs", 0, "`N` passes, or -1 for no end (default: 1, and no end for a mix)")
	flags.Int64Var(&f.steps, "steps", 0, "stop after `N` batches of this run")
	flags.BoolVar(&f.batches.DropRemainder, "drop-remainder", false, "drop a short last batch")
	flags.BoolVar(&f.batches.PadRemainder, "pad-remainder", false, "pad a short last batch with rows that row_mask marks false")
	flags.IntVar(&f.batches.Rank, "rank", 0, "read the rows of rank `K`")
	flags.IntVar(&f.batches.WorldSize, "world-size", 1, "divide the rows among `W` ranks")
	flags.StringVar(&f.run.State, "state", "", "resume from `FILE` if it exists, and save to it on stopping")
	flags.StringArrayVar(&f.run.Resume, "resume", nil, "resume from `FILE` without changing it; repeat it to merge the states of ranks")
	flags.StringVar(&f.cache, "cache", "", "keep up to `SIZE` of decoded values, such as 2GB (default: by the free memory, for filters and small or overlapping windows)")
	flags.StringVarP(&f.run.Output, "output", "o", "", "save each key's batches, joined along the first axis, in `FILE`.npz")
	command.MarkFlagsMutuallyExclusive("drop-remainder", "pad-remainder")
	return command
}

// settle checks the flags, and moves those that may be absent into the options.
func (f *batchesFlags) settle(given func(flag string) bool) error {
	if given("shuffle") {
		f.batches.Shuffle = &f.shuffle
	}
	if given("steps") {
		f.run.Steps = &f.steps
	}
	switch b := &f.batches; {
	case b.BatchSize < 1 || b.BatchSize > math.MaxInt32:
		return usagef("--batch-size must be from 1 to %d, not %d", math.MaxInt32, b.BatchSize)
	case b.WorldSize < 1 || b.Rank < 0 || b.Rank >= b.WorldSize:
		return usagef("--rank counts from 0 and must be less than --world-size; they are %d and %d", b.Rank, b.WorldSize)
	case given("epochs") && b.Epochs < 1 && b.Epochs != loader.Endless:
		return usagef("--epochs must be at least 1, or -1 for no end, not %d", b.Epochs)
	case f.steps < 0:
		return usagef("--steps cannot be %d", f.steps)
	case f.run.Output != "" && !strings.HasSuffix(strings.ToLower(f.run.Output), ".npz"):
		return usagef("-o saves a NumPy archive, so its name must end in .npz")
	case f.run.Output != "" && b.Epochs == loader.Endless && f.run.Steps == nil:
		return usagef("-o needs --steps when epochs have no end")
	case given("cache"):
		size, err := humanize.ParseBytes(f.cache)
		if err != nil || size > math.MaxInt64 {
			return usagef("--cache takes a size such as 500MB or 2GiB, not %q", f.cache)
		}
		if f.examples.CacheBytes = int64(size); size == 0 {
			f.examples.CacheBytes = -1
		}
	}
	return nil
}

func (f *batchesFlags) read(ctx context.Context, a *app, args []string) (result batchesResult, err error) {
	run, err := a.openWithRecipe(ctx, args, f.recipe)
	if err != nil {
		return result, err
	}
	defer run.close()
	examples, err := run.examples(ctx, &f.examples)
	if err != nil {
		return result, err
	}
	defer examples.Close()
	if run.recipe.IsMix() && f.batches.Epochs == 0 && f.run.Steps == nil {
		f.run.Steps = new((examples.Len()-1)/int64(f.batches.BatchSize)/int64(f.batches.WorldSize) + 1)
		a.note("a mix has no end, so this run stops after %s (--steps)", counted(*f.run.Steps, "step"))
	}
	batches, err := examples.Batches(ctx, &f.batches)
	if err != nil {
		return result, err
	}
	result.Classes = examples.Classes()
	if result.Datasets, err = examples.Counts(ctx); err != nil {
		return result, err
	}
	result.Summary, err = drain.Run(ctx, examples, batches, f.run)
	return result, err
}

func (r batchesResult) write(w io.Writer) {
	for _, dataset := range r.Datasets {
		fmt.Fprintf(w, "%s: %s, %s%s\n", dataset.Dataset, counted(dataset.Records, "record"),
			counted(len(dataset.Channels), "channel"), reasons("; skipped ", dataset.Skipped))
		for _, split := range dataset.Splits {
			fmt.Fprintf(w, "%s\t%s%s%s\n", split.Name, counted(split.Examples, "example"),
				r.classCounts(split.Classes), reasons("\tdropped ", split.Dropped))
		}
		fmt.Fprintln(w)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Keys)) {
		shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Keys[key].Shape), "[]"), " ", ", ")
		fmt.Fprintf(w, "%s\t%s\t(%s)\n", key, r.Keys[key].DType, shape)
	}
	noun := "batches"
	if r.Batches == 1 {
		noun = "batch"
	}
	fmt.Fprintf(w, "\n%s %s, %s in %.3g s: %s a second\n", grouped(r.Batches), noun, counted(r.Examples, "row"),
		r.Seconds, counted(int64(r.ExamplesPerSecond), "row"))
}

func (r batchesResult) classCounts(counts []int64) string {
	const most = 20
	var parts []string
	for class, count := range counts[:min(len(counts), most)] {
		parts = append(parts, fmt.Sprintf("%v: %s", r.Classes[class], grouped(count)))
	}
	if len(counts) > most {
		parts = append(parts, fmt.Sprintf("and %d more (--json)", len(counts)-most))
	}
	if parts == nil {
		return ""
	}
	return "\tclasses " + strings.Join(parts, "  ")
}

func reasons(lead string, counts map[string]int64) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, reason+": "+grouped(counts[reason]))
	}
	if parts == nil {
		return ""
	}
	return lead + strings.Join(parts, "  ")
}
