package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words, so that any other is wrong usage.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}

func choiceFlag[T ~string](command *cobra.Command, value *T, name, usage string, allowed ...string) {
	command.Flags().Var(choice[T]{value, allowed}, name, usage)
	// The flag was added just above, so neither this nor outputFlag's call can fail.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// outputFlag adds a required -o DIR.
func outputFlag(command *cobra.Command, dir *string, usage string) {
	command.Flags().StringVarP(dir, "output", "o", "", usage)
	_ = command.MarkFlagRequired("output")
}
