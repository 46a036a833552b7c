// Package triage tests and measures kubectl pastgrace against a real API server
// and controller manager. It needs the build tag integration.
package triage
