// Package agent tests the pastgrace binary against a real API server, on
// simulated nodes. It needs the build tag integration.
package agent
