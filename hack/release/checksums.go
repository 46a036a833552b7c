package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
)

const checksumsFile = "checksums.txt"

// writeChecksums covers every other file, in the format of sha256sum.
func (r *release) writeChecksums() error {
	entries, err := os.ReadDir(r.output)
	if err != nil {
		return err
	}
	var list bytes.Buffer
	for _, entry := range entries {
		if entry.Name() == checksumsFile {
			continue
		}
		sum, err := r.checksum(entry.Name())
		if err != nil {
			return err
		}
		fmt.Fprintf(&list, "%s  %s\n", sum, entry.Name())
	}
	return r.write(checksumsFile, list.Bytes())
}

func (r *release) checksum(name string) (string, error) {
	content, err := os.ReadFile(r.path(name))
	return digest(content), err
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
