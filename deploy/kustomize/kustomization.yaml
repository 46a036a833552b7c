apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Set the image in an overlay. For another namespace or name, render the chart instead:
# the role binding and the admission policies spell out the ServiceAccount.
resources:
  - namespace.yaml
  - pastgrace.yaml
