// Package compat holds the checkout to what has been released.
//
// Each file in testdata/surface lists one part of the released surface, a fact a
// line. The tests work the same facts out from the built programs, the compiled
// packages and the chart, and fail if a line is missing. Additions pass.
//
// At a release, add its facts with
//
//	go test -tags integration ./test/compat -record
//
// That never removes a line. The facts are those of commits 497ad82 and d835668,
// which were both released as 0.1.0. The other files in testdata are inputs as one
// of them had or wrote them, and never change.
package compat
