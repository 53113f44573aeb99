package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom/internal/version"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Timeloom's version",
		Example: "  timeloom version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(map[string]string{"version": version.String()}, func(w io.Writer) { fmt.Fprintln(w, "timeloom", version.String()) })
		},
	}
}
