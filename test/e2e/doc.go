// Package e2e runs every fault on the lab against the deployed agent. Its tests
// need the build tag e2e and a lab that is up: use make e2e.
package e2e
