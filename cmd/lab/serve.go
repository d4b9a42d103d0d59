package main

import (
	"errors"
	"net"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/study/serve"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func serveCommand() *cobra.Command {
	var (
		flags   serverFlags
		address string
		hosts   []string
		check   bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a page on which to change a scenario and run it again",
		Long: `Run the reference day, print its table, and serve it as a page. There, pick a
scenario, change its intervals or strategy, or kill a careless and a careful
consumer, and it runs on the real server. The page also shows the matrix and the
published scorecard. It has no login, and listens on loopback by default.`,
		Example: `  lab serve
  lab serve --listen 127.0.0.1:9000
  lab serve --listen 0.0.0.0:8080 --allow-host lab.example.com
  lab serve --check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if check {
				return serve.Check(cmd.Context(), address)
			}
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return usagef("%w\nTry: --listen with a free port, such as 127.0.0.1:8081", err)
			}
			defer func() { _ = listener.Close() }() // Serve may have closed it
			if err := flags.readEnvironment(cmd); err != nil {
				return err
			}
			site, err := serve.Open(cmd.Context(), flags.Options, hosts, func(err error) { printError(cmd, err) })
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, site.Close()) }()

			day, err := site.Prepare(cmd.Context())
			if err != nil {
				return err
			}
			if err := textview.Brief(day).Write(cmd.OutOrStdout(), textview.Terminal); err != nil {
				return err
			}
			cmd.PrintErrf("\nThe page is at %s until Ctrl-C.\n", serve.URL(listener.Addr().String()))
			return site.Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "the `HOST:PORT` to listen on")
	cmd.Flags().StringSliceVar(&hosts, "allow-host", nil,
		"also answer to this `NAME` or address, besides localhost, 127.0.0.1 and [::1]")
	cmd.Flags().BoolVar(&check, "check", false,
		"serve nothing: exit 0 if the page at --listen and its PostgreSQL are up")
	flags.add(cmd)
	return cmd
}
