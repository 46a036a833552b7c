version: "2"
run:
  build-tags: [integration, e2e, bench]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, noctx, revive, unconvert, unparam]
  settings:
    depguard:
      rules:
        # Imports run down the list in docs/architecture.md, and never into the tests.
        product:
          files: ["${base-path}/cmd/**", "${base-path}/agent/**", "${base-path}/reporter/**", "${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/test
        # The plugin's side would weigh on every node.
        agent-program:
          files: ["${base-path}/cmd/pastgrace/**", "${base-path}/agent/**", "${base-path}/reporter/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster
            - pkg: github.com/pastgrace/pastgrace/internal/watcher
        # The outputs take findings, and know nothing of how they were made.
        reporter:
          files: ["${base-path}/reporter/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/agent
            - pkg: github.com/pastgrace/pastgrace/internal/node
        # Nothing below the loop and its outputs calls them.
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/agent
            - pkg: github.com/pastgrace/pastgrace/reporter
        # The two ends meet only in typed data.
        cluster:
          files: ["${base-path}/internal/cluster/**", "${base-path}/internal/render/**", "${base-path}/internal/watcher/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/node
            - pkg: github.com/pastgrace/pastgrace/cri
        # Printers read results, and not the reverse.
        cluster-model:
          files: ["${base-path}/internal/cluster/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/render
        # The same holds from the node's side.
        node:
          files: ["${base-path}/internal/node/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster
            - pkg: github.com/pastgrace/pastgrace/internal/render
        # Only a command that a person runs may write to a user's object.
        release:
          files: ["${base-path}/cmd/pastgrace/**", "${base-path}/agent/**", "${base-path}/reporter/**", "${base-path}/internal/cluster/**", "${base-path}/internal/node/**", "${base-path}/internal/watcher/**", "${base-path}/cmd/pastgrace-watcher/**"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/release
        # These decide without I/O, and none imports another.
        decisions:
          list-mode: lax
          files: ["${base-path}/internal/node/cause/**", "${base-path}/internal/node/safety/**", "${base-path}/internal/node/timing/**", "${base-path}/internal/node/teardown/**", "!$test"]
          deny: [{pkg: github.com/pastgrace/pastgrace}, {pkg: os}, {pkg: net}, {pkg: syscall}]
          allow:
            - github.com/pastgrace/pastgrace/internal/node/teardown
            - github.com/pastgrace/pastgrace/internal/lifecycle
            - github.com/pastgrace/pastgrace/internal/catalogue
            - github.com/pastgrace/pastgrace/evidence
            - github.com/pastgrace/pastgrace/api/v1alpha1
            - github.com/pastgrace/pastgrace/internal/text
            - github.com/pastgrace/pastgrace/internal/values
        # No reader imports another, and the diagnosis imports none.
        readers:
          files: ["${base-path}/internal/node/host/**", "${base-path}/internal/node/systemd/**", "${base-path}/internal/node/kube/**", "${base-path}/internal/node/diagnosis/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/node/collect
            - pkg: github.com/pastgrace/pastgrace/internal/node/pass
            - pkg: github.com/pastgrace/pastgrace/internal/node/host
            - pkg: github.com/pastgrace/pastgrace/internal/node/systemd
            - pkg: github.com/pastgrace/pastgrace/internal/node/kube
        # What both ends share stands on the public types alone.
        shared:
          list-mode: lax
          files: ["${base-path}/cri/**", "${base-path}/internal/lifecycle/**", "${base-path}/internal/message/**", "${base-path}/internal/catalogue/**", "!$test"]
          deny: [{pkg: github.com/pastgrace/pastgrace}]
          allow:
            - github.com/pastgrace/pastgrace/evidence
            - github.com/pastgrace/pastgrace/api/v1alpha1
            - github.com/pastgrace/pastgrace/internal/text
            - github.com/pastgrace/pastgrace/internal/values
        # Whoever decodes findings or evidence gets no more than these.
        evidence:
          list-mode: lax
          files: ["${base-path}/evidence/**", "!$test"]
          deny: [{pkg: github.com/pastgrace/pastgrace}]
          allow:
            - github.com/pastgrace/pastgrace/api/v1alpha1
        leaves:
          list-mode: strict
          files: ["${base-path}/api/**", "${base-path}/internal/text/**", "${base-path}/internal/values/**", "!$test"]
          allow: [$gostd, k8s.io/apimachinery]
    errcheck:
      # A failed print to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close, (io.Closer).Close]
    misspell:
      mode: restricted
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
