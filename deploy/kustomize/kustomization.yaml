apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Set the image in an overlay. For another namespace or name, render the chart instead:
# the role binding and the admission policies contain the ServiceAccount's full name.
resources:
  - namespace.yaml
  - pastgrace.yaml
