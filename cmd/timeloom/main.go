// Command timeloom takes time series from raw files to training batches. Run it with --help.
package main

import (
	"os"

	"github.com/timeloom/timeloom/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
