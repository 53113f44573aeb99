package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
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

// pairingFlags, stampFlags and cellFlags are shared by import and edit.
func pairingFlags(command *cobra.Command, fields *string, join, events, tasks *[]string, on *string, list *[]string, label *string) {
	flags := command.Flags()
	flags.StringVar(fields, "fields", "", "a `REGEX` whose named groups, found in the file's name, become fields")
	flags.StringArrayVar(join, "join", nil, "a `TABLE` whose columns become fields")
	flags.StringArrayVar(events, "events", nil, "events from EDF+, WFDB annotations or tables, as `NAME=FILES`")
	flags.StringArrayVar(tasks, "tasks", nil, "a `TABLE` of prompts and answers")
	flags.Func("on", "the `FIELD` that pairs records with --join, --events and --tasks; or FIELD=COLUMN; once, or once for each --join", func(text string) error {
		*on = strings.TrimPrefix(*on+";"+text, ";")
		return nil
	})
	flags.StringArrayVar(list, "list", nil, "a `FIELD` whose list or dictionary becomes its items or keys")
	flags.StringVar(label, "label", "", "a `FIELD` that also gives each record a task")
}

func stampFlags(command *cobra.Command, dateFormat, timezone *string) {
	flags := command.Flags()
	flags.StringVar(dateFormat, "date-format", "", "the `LAYOUT` of stamps: "+stamp.FormatHelp)
	flags.StringVar(timezone, "timezone", "", "the `ZONE` of times that have none, such as Europe/Berlin")
}

func cellFlags(command *cobra.Command, decimal, encoding *string, missing, text *[]string) {
	flags := command.Flags()
	choiceFlag(command, decimal, "decimal", "the decimal mark (default: detected)", ".", ",")
	flags.StringVar(encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252 (default: UTF-8)")
	flags.StringArrayVar(missing, "missing", nil, "another spelling of a missing value, as `[COLUMN=]VALUE`")
	flags.StringArrayVar(text, "text", nil, "a `COLUMN` or field that holds text, whatever it looks like")
}
