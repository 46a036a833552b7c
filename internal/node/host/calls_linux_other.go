//go:build linux && !amd64 && !arm64

package host

var archPathCalls, archFolderCalls []int
