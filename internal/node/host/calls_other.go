//go:build !linux

package host

var callForms map[int]callForm
