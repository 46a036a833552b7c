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

// Map converts each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// GroupBy splits items by key. The groups, and the items in each, keep their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// First returns at most n items.
func First[T any](items []T, n int) []T { return slices.Clip(items[:min(len(items), n)]) }
