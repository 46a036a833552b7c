package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pastgrace/pastgrace/evidence"
)

func replayCommand() *cobra.Command {
	var view reportFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Diagnose evidence saved by check --save",
		Long:  "Diagnose evidence saved by check --save. FILE may be - for standard input.\n\n" + exitCodes,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			input := cmd.InOrStdin()
			if args[0] != standardStream {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				input = file
			}
			seen, err := readEvidence(input)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return view.print(cmd.OutOrStdout(), seen)
		},
	}
	view.register(cmd)
	return cmd
}

func readEvidence(input io.Reader) (evidence.Evidence, error) {
	// A file that has been through a ticket on Windows has a byte-order mark, or is UTF-16.
	decoded := transform.NewReader(input, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, evidence.SavedSizeLimit+1))
	switch {
	case err != nil:
		return evidence.Evidence{}, err
	case len(data) > evidence.SavedSizeLimit:
		return evidence.Evidence{}, fmt.Errorf("the file is larger than the limit of %d MiB", evidence.SavedSizeLimit>>20)
	}
	return evidence.Unmarshal(data)
}
