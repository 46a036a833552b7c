//go:build !integration

package compat

import "testing"

// runTests needs no cluster for the tests that have no build tag.
func runTests(m *testing.M) error {
	m.Run()
	return nil
}
