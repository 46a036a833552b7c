version: "2"
run:
  build-tags: [integration, e2e, bench]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, noctx, revive, unconvert, unparam]
  settings:
    errcheck:
      # A failed print to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close, (io.Closer).Close]
    misspell:
      mode: restricted
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
