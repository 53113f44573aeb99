package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/commands.md from the commands' help")

// The page's introduction is written by hand, and the rest is the commands' own help.
func TestReferenceIsCurrent(t *testing.T) {
	const path, mark = "../../docs/commands.md", "<!-- `go test ./internal/cli -run Reference -update` writes the rest. -->\n"
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	introduction, _, _ := strings.Cut(string(stored), mark)
	page := introduction + mark + reference(t)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o666))
	} else if page != string(stored) {
		t.Errorf("%s differs from the help; run this test with -update, and see that no command or flag is gone", path)
	}
}

func reference(t *testing.T) string {
	root, _ := (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand()
	importCommand, _, err := root.Find([]string{"import"})
	require.NoError(t, err)
	var index, sections strings.Builder
	for _, command := range root.Commands() {
		if command.Hidden {
			continue
		}
		assert.Contains(t, command.Example, "timeloom "+command.Name(), command.Name())
		for _, used := range regexp.MustCompile(` --([a-z][a-z-]*)`).FindAllStringSubmatch(command.Example, -1) {
			if command.Flag(used[1]) == nil {
				t.Errorf("an example of %s has the unknown flag --%s", command.Name(), used[1])
			}
		}
		fmt.Fprintf(&index, "| [%s](#%[1]s) | %s |\n", command.Name(), command.Short)
		var ofImport *pflag.FlagSet
		if command.Name() == "edit" {
			ofImport = importCommand.Flags()
		}
		fmt.Fprintf(&sections, "\n## %s\n\n```text\ntimeloom %s\n\n%s\n\n%s\n```\n%s", command.Name(), command.Use,
			cmp.Or(command.Long, command.Short+"."), command.Example, flagTable(command.LocalNonPersistentFlags(), ofImport))
	}
	return "\n| Command | Does |\n|---|---|\n" + index.String() + "\nEvery command takes these flags.\n" +
		flagTable(root.PersistentFlags(), nil) + sections.String()
}

// flagTable describes flags. Those that have the same help in ofImport, which may be nil, are only named.
func flagTable(flags, ofImport *pflag.FlagSet) string {
	var rows string
	var shared []string
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		if ofImport != nil && ofImport.Lookup(f.Name) != nil && ofImport.Lookup(f.Name).Usage == f.Usage {
			shared = append(shared, "`--"+f.Name+"`")
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimPrefix("-"+f.Shorthand+", --"+f.Name, "-, ")
		if !strings.Contains(" false 0 [] ", " "+f.DefValue+" ") && f.DefValue != "" && !strings.Contains(usage, "(default") {
			usage += " (default: " + f.DefValue + ")"
		}
		escape := strings.NewReplacer("|", `\|`).Replace
		rows += fmt.Sprintf("| `%s` | %s |\n", escape(strings.TrimSpace(name+" "+value)), escape(usage))
	})
	if shared != nil {
		rows += "\nIt also takes these flags of [import](#import): " + strings.Join(shared, ", ") + ".\n"
	}
	if rows == "" {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + rows
}
