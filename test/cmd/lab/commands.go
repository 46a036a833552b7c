package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

type (
	action    func(ctx context.Context, args []string) error
	labAction func(ctx context.Context, l *lab.Lab, args []string) error
)

// A command needs at least one argument if its usage is not empty and not in brackets.
type command struct {
	name, usage, help string
	run               action
}

var commands = []command{
	{"up", "", "start the lab and leave it up", started(lab.UntilDown, announce)},
	{"down", "", "stop the lab", func(ctx context.Context, _ []string) error { return lab.Down(ctx) }},
	{"prepare", "", "fill the cache, and start nothing", func(ctx context.Context, _ []string) error { return lab.Prepare(ctx) }},
	{"deploy", "", "build the agent and install the chart", attached(deploy)},
	{"image", "", "build and load the agent's image, and print its name", attached(loadAgentImage)},
	{"load", "ARCHIVE", "load an OCI or Docker image archive", attached(loadArchive)},
	{"ssh", "[COMMAND]", "run a command or a shell on the node", attached(ssh)},
	{"kubectl", "ARGS", "run kubectl as an administrator", attached(kubectl)},
	{"exec", "PROGRAM", "run a program of this machine in the lab's network", attached(execInside)},
	{"demo", "", "stick one pod for each blocker, starting a lab for it if need be", started(lab.Temporary, demo)},
	{"with", "PROGRAM", "run a program while a lab is up, starting one for it if need be", started(lab.Temporary, execOutside)},
	{lab.SuperviseCommand, "LIFETIME", "used by up", func(ctx context.Context, args []string) error { return lab.Supervise(ctx, lab.Lifetime(args[0])) }},
}

func run(ctx context.Context, args []string) error {
	var help strings.Builder
	for _, command := range commands {
		if len(args) == 0 || args[0] != command.name {
			fmt.Fprintf(&help, "\n  %-20s %s", command.name+" "+command.usage, command.help)
			continue
		}
		if len(args) == 1 && command.usage != "" && !strings.HasPrefix(command.usage, "[") {
			return fmt.Errorf("usage: lab %s %s", command.name, command.usage)
		}
		return command.run(ctx, args[1:])
	}
	return fmt.Errorf("choose a command:%s", &help)
}

func attached(act labAction) action {
	return func(ctx context.Context, args []string) error {
		l, err := lab.Attach()
		if err != nil {
			return err
		}
		return act(ctx, l, args)
	}
}

func started(lifetime lab.Lifetime, act labAction) action {
	return func(ctx context.Context, args []string) error {
		l, release, err := lab.Up(ctx, lifetime)
		if err != nil {
			return err
		}
		defer release()
		return act(ctx, l, args)
	}
}

func announce(_ context.Context, l *lab.Lab, _ []string) error {
	fmt.Printf("The lab is up: %s.\n", l.Settings)
	return nil
}

func deploy(ctx context.Context, l *lab.Lab, _ []string) error { return l.Deploy(ctx) }

func loadAgentImage(ctx context.Context, l *lab.Lab, _ []string) error {
	name, err := l.LoadAgentImage(ctx)
	if err == nil {
		fmt.Println(name)
	}
	return err
}

func loadArchive(ctx context.Context, l *lab.Lab, args []string) error {
	archive, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	return l.LoadImage(ctx, archive)
}

func ssh(ctx context.Context, l *lab.Lab, args []string) error {
	return foreground(l.SSH(ctx, args...))
}

func kubectl(ctx context.Context, l *lab.Lab, args []string) error {
	cmd, err := l.Kubectl(ctx, args...)
	if err != nil {
		return err
	}
	return foreground(cmd)
}

func execInside(ctx context.Context, l *lab.Lab, args []string) error {
	return foreground(l.Command(ctx, args...))
}

func execOutside(ctx context.Context, _ *lab.Lab, args []string) error {
	return foreground(toolbox.Command(ctx, args...))
}
