// Package values holds the few generic helpers that the standard library lacks.
package values

import (
	"slices"
	"time"
)

// Filter returns the items that match, in a new slice.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Find returns the first item that matches, or nil.
func Find[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

// OrZero dereferences a pointer, or returns the zero value for nil. Use it only where "unknown" and "empty" mean the same.
func OrZero[T any](seen *T) (value T) {
	if seen != nil {
		return *seen
	}
	return value
}

// Latest returns the latest of one or more times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
