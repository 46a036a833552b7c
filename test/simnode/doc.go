// Package simnode runs the real agent against simulated nodes. The API server
// and the sockets are real; the runtime's state, the host's files and the
// kubelet's steps are scripted by the test. Nothing here looks at the machine
// that it runs on.
package simnode
