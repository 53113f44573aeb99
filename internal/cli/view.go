package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/web"
)

type viewFlags struct {
	recipe string
	port   int
}

func viewCommand(a *app) *cobra.Command {
	var f viewFlags
	command := &cobra.Command{
		Use:   "view [DATASET] [--recipe FILE]",
		Short: "See a dataset's records, and a recipe's examples, in a browser",
		Long: `View serves a page that draws a dataset's records and, with a recipe, its examples. It prints the page's
address and runs until Ctrl-C. The address works on this machine only, and holds a token without which no one
can read the data. A recipe with a mix takes no DATASET.`,
		Example: `  timeloom view ecg
  timeloom view ecg --recipe ecg.yaml --port 8000`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command.Context(), a, args) },
	}
	command.Flags().StringVar(&f.recipe, "recipe", "", "also show the examples that the recipe in `FILE` makes")
	command.Flags().IntVar(&f.port, "port", 0, "listen on port `N` of 127.0.0.1 (default: any free one)")
	return command
}

func (f *viewFlags) run(ctx context.Context, a *app, args []string) error {
	if f.port < 0 || f.port > math.MaxUint16 {
		return usagef("--port must be from 1 to %d, not %d", math.MaxUint16, f.port)
	}
	run, err := a.openWithRecipe(ctx, args, f.recipe)
	if err != nil {
		return err
	}
	defer run.close()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(f.port)))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out to get a free one", err)
	}
	defer listener.Close()

	var examples *timeloom.Examples
	if run.recipe != nil {
		if examples, err = run.examples(ctx, &timeloom.ExamplesOptions{Threads: a.threads}); err != nil {
			return err
		}
		defer examples.Close()
	}
	token := rand.Text()
	url := "http://" + listener.Addr().String() + "/?token=" + token
	if err := a.print(map[string]string{"url": url}, func(w io.Writer) { fmt.Fprintln(w, url) }); err != nil {
		return err
	}
	a.note("open this address in a browser; Ctrl-C stops the server")
	return serve(ctx, listener, web.New(run.dataset, examples, f.recipe, token))
}

// serve returns once ctx is cancelled and the requests, which are cancelled with it, have ended.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // A browser may hold a connection open, which ends with the process.
	return ctx.Err()
}
