package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/stateline-go/stateline"
	"github.com/stateline-go/stateline/cli/internal/viewer"
	"github.com/stateline-go/stateline/query"
)

func (o *Options) newViewCommand() *cobra.Command {
	c := o.newCommand(&query.Question{
		Name:  "view",
		Short: "Explore a trace of any size as a timeline in the browser",
		Long: `Explore a trace of any size as a timeline in the browser.

It prints the address to open, and serves until Ctrl-C. By default it listens on
a free port of the loopback interface. The address holds a token, without which
nothing is served.`,
		Example: `  stateline view profile/
  stateline view run.stateline --listen localhost:8080`,
		Lists: true,
	})
	listen := c.Flags().String("listen", "127.0.0.1:0", "listen on `HOST:PORT`; port 0 takes a free one")
	token := c.Flags().Bool("token", true, "keep out this machine's other users; --token=false lets them in, on loopback only")
	c.RunE = func(cmd *cobra.Command, args []string) error {
		if _, _, err := net.SplitHostPort(*listen); err != nil {
			return query.Usagef("--listen %s: want HOST:PORT, such as localhost:8080", *listen)
		}
		if !*token {
			if address, err := net.ResolveTCPAddr("tcp", *listen); err == nil && !address.IP.IsLoopback() {
				return query.Usagef("--token=false: other machines can connect to %s, so it needs the token", *listen)
			}
		}
		// A port that is taken should show before a long indexing, not after.
		listener, err := net.Listen("tcp", *listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		access := viewer.NewAccess(*listen, listener.Addr().(*net.TCPAddr).AddrPort(), *token)
		return c.withRun(args, func(run *stateline.Run) error {
			handler, err := viewer.New(run, access, c.options.TempDir)
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), access.URL()); err != nil {
				return err
			}
			c.tell("Open this address in a browser. Ctrl-C stops the viewer.")
			if access.Public {
				c.Warn("other machines can connect, and the token travels unencrypted. An SSH tunnel to loopback is safer.")
			}
			return serve(cmd.Context(), listener, handler)
		})
	}
	return c.Command
}

// serve returns once ctx has ended and the requests, which end with it, are over.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil { // a browser keeps connections open that it never used
		return server.Close()
	}
	return nil
}
