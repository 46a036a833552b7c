name: Argo CD
sources:
  - https://github.com/argoproj/argo-cd/blob/v3.5.1/controller/appcontroller.go
  - https://github.com/argoproj/argo-cd/blob/v3.5.1/pkg/apis/application/v1alpha1/application_defaults.go
finalizers:
  - names: [resources-finalizer.argocd.argoproj.io]
    kinds: [AppProject.argoproj.io]
    owner: &controller
      workloads: ["*argocd*application-controller", "*gitops-application-controller"]
      external: a cloud provider
    keptBy:
      - {kind: Application.argoproj.io, field: spec.project, anyNamespace: true}
  - names: ["resources-finalizer.argocd.argoproj.io*", "p*-delete-finalizer.argocd.argoproj.io*"]
    kinds: [Application.argoproj.io]
    owner: *controller
    leavesBehind: the resources that the Application has deployed
