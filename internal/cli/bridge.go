package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom/internal/bridge"
)

func bridgeCommand(*app) *cobra.Command {
	var parent int
	command := &cobra.Command{
		Use:     "bridge",
		Short:   "Serve the Python package, which starts this itself",
		Example: "  timeloom bridge --parent 4242",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return bridge.Serve(command.Context(), os.Stdin, parent)
		},
	}
	command.Flags().IntVar(&parent, "parent", os.Getppid(), "end when the process with this `ID` does")
	return command
}
