version: "2"
run:
  build-tags: [integration, controllers, k9s, e2e, bench]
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
        # Commands act on the graph, and printers read results. Nothing beneath them knows which command runs.
        below-commands:
          files: ["${base-path}/internal/cluster/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/render
            - pkg: github.com/pastgrace/pastgrace/internal/triage
            - pkg: github.com/pastgrace/pastgrace/internal/forecast
            - pkg: github.com/pastgrace/pastgrace/internal/watcher
        questions:
          files: ["${base-path}/internal/triage/**", "${base-path}/internal/forecast/**", "${base-path}/internal/release/**", "${base-path}/internal/watcher/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/render
        # A rule reaches no more than a Reader: no source, no client, and nothing above it.
        rules:
          files: ["${base-path}/internal/cluster/cascade/**", "${base-path}/internal/cluster/graph/**", "${base-path}/internal/cluster/rules/**", "${base-path}/internal/cluster/drain/**", "${base-path}/internal/cluster/owner/**", "${base-path}/internal/cluster/admission/**", "${base-path}/internal/cluster/reports/**", "${base-path}/internal/cluster/cause/**", "!${base-path}/internal/cluster/drain/filter/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/live
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/dump
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/fleet
            - pkg: k8s.io/client-go
            - pkg: net/http
            - pkg: os
        below-graph:
          files: ["${base-path}/internal/cluster/rules/**", "${base-path}/internal/cluster/drain/**", "${base-path}/internal/cluster/owner/**", "${base-path}/internal/cluster/admission/**", "${base-path}/internal/cluster/reports/**", "${base-path}/internal/cluster/cause/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/graph
        below-rules:
          files: ["${base-path}/internal/cluster/drain/**", "${base-path}/internal/cluster/owner/**", "${base-path}/internal/cluster/admission/**", "${base-path}/internal/cluster/reports/**", "${base-path}/internal/cluster/cause/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/rules
        below-drain:
          files: ["${base-path}/internal/cluster/owner/**", "${base-path}/internal/cluster/admission/**", "${base-path}/internal/cluster/reports/**", "${base-path}/internal/cluster/cause/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/drain
        # The sources and the Reader know no rule.
        sources:
          files: ["${base-path}/internal/cluster/*.go", "${base-path}/internal/cluster/live/**", "${base-path}/internal/cluster/dump/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster/
            - pkg: github.com/pastgrace/pastgrace/internal/catalogue
        # The node's side knows nothing of the cluster's.
        node:
          files: ["${base-path}/internal/node/**", "!$test"]
          deny:
            - pkg: github.com/pastgrace/pastgrace/internal/cluster
            - pkg: github.com/pastgrace/pastgrace/internal/render
        # Only a command that a person runs may write to a user's object.
        release:
          files: ["${base-path}/cmd/pastgrace/**", "${base-path}/agent/**", "${base-path}/reporter/**", "${base-path}/internal/cluster/**", "${base-path}/internal/node/**", "${base-path}/internal/watcher/**", "${base-path}/cmd/pastgrace-watcher/**", "!$test"]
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
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (*os.File).Close, (*os.Root).Close, (io.Closer).Close]
    staticcheck:
      dot-import-whitelist: [github.com/pastgrace/pastgrace/test/scene]
    misspell:
      mode: restricted
  exclusions:
    rules:
      # A scene is written as a list of its parts, in tables of a hundred rows.
      - {linters: [revive], text: dot-imports, source: test/scene}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
