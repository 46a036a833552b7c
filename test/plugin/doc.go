// Package plugin tests kubectl pastgrace together with real agents, on simulated nodes and a real API server.
// Run it with -tags integration.
package plugin
