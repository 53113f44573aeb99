package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// usageError is a mistake in the command line that only the command itself can find.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explainArguments makes a command's errors about its arguments and required flags show how it is used.
func explainArguments(command *cobra.Command) {
	check := command.Args
	command.Args = func(command *cobra.Command, args []string) error {
		usage := command.Root().Name() + " " + command.Use
		if check != nil && check(command, args) != nil {
			for n, arg := range slices.Backward(args) {
				if check(command, args[:n]) == nil {
					return usagef("%q is an argument too many for: %s", arg, usage)
				}
			}
			return usagef("an argument is missing for: %s", usage)
		}
		if command.ValidateRequiredFlags() != nil {
			return usagef("a flag is missing for: %s", usage)
		}
		return nil
	}
}

// suggestFlag adds the likeliest flag to the error about one that does not exist.
func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	// A long flag that is typed with one dash is taken for several short ones.
	typed, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
	return fmt.Errorf("%w%s", err, strings.Replace(recipe.Suggest(typed, names), `"`, `"--`, 1))
}

// addBuiltins adds the commands help and completion, which would otherwise take any argument for a success.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			command.Example = "  source <(timeloom completion bash)"
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		}
	}
}

// groups orders the list of commands in the help. The rest are listed after them.
var groups = []struct{ title, commands string }{
	{"From files to batches:", "demo import batches"},
	{"Looking at a dataset:", "info show view sql export verify"},
	{"New versions and registries:", "edit convert push pull list"},
	{"Volumes:", "extract collect carry map volumes"},
}

func groupCommands(root *cobra.Command) {
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(group.commands), command.Name()) {
				command.GroupID = group.title
			}
		}
	}
}
