// Command toolbox prints the path of a test tool, installing it first if need be.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "toolbox:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	if len(names) == 0 {
		return errors.New("name at least one tool, such as kubectl")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range names {
		path, err := toolbox.Path(ctx, toolbox.Tool(name))
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
