// Package cli is the command line, one file to a command.
package cli

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/admin"
)

// globals is what all commands share.
type globals struct {
	ctx        context.Context // of the command
	configFile string
	mounts     []route.Mount
	isLocal    bool // --local
}

func (g *globals) load() (*app.Config, error) {
	c, err := app.Load(g.configFile, g.mounts...)
	if err != nil {
		return nil, err
	}
	disk.SetSpareFolder(c.DataDir)
	return c, nil
}

// dial finds the running server that the settings describe.
func (g *globals) dial() (*admin.Client, error) { return app.Dial(g.ctx, g.configFile) }

// Run runs the command in the process's arguments and returns its exit status. The command's
// context ends on SIGINT or SIGTERM. More of those change nothing, since some hosts send two.
func Run(mounts []route.Mount) int {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	log.SetOutput(post.RedactLog(log.Writer()))
	if err := Commands(ctx, mounts).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "hotpath:", terminal.Lines(err.Error()))
		return 1
	}
	return 0
}

// Commands returns the root of all commands.
func Commands(ctx context.Context, mounts []route.Mount) *cobra.Command {
	g := &globals{ctx: ctx, mounts: mounts}
	root := &cobra.Command{
		Use:           "hotpath",
		Short:         "Hotpath takes the hottest endpoints off a monolith",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&g.configFile, "config", "c", "", "settings `file` (default: $HOTPATH_CONFIG, else hotpath.yaml if there is one)")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "yaml", "yml"))
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		serveCommand(g), checkCommand(g), reloadCommand(g), demoCommand(g), versionCommand(),
		tailCommand(g), statusCommand(g), replayCommand(g), skipCommand(g), forgetCommand(g), drainCommand(g),
		sendCommand(g), importCommand(g), previewCommand(g), compactCommand(g), eraseCommand(g), pruneCommand(g),
		sqlCommand(g), userCommand(g), catalogCommand(g), planCommand(g), destinationsCommand(g),
		fetchCommand(g), diffCommand(g), benchCommand(g),
	)
	return root
}
