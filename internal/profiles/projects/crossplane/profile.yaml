name: Crossplane
sources:
  - https://github.com/crossplane/crossplane-runtime/blob/v2.4.0/pkg/reconciler/managed/reconciler.go
  - https://github.com/crossplane/crossplane/blob/v2.3.4/internal/controller/apiextensions/claim/reconciler.go
finalizers:
  - names: [finalizer.managedresource.crossplane.io]
    owner: {namedAfterGroup: true}
    leavesBehind: the external resource, with its data and its cost
  - names: [composite.apiextensions.crossplane.io, finalizer.apiextensions.crossplane.io]
    owner: {workloads: [crossplane]}
    children:
      - {field: spec.resourceRef}
      - {field: spec.resourceRefs}
      - {field: spec.crossplane.resourceRefs}
