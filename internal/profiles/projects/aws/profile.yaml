name: AWS controllers
sources:
  - https://github.com/aws-controllers-k8s/s3-controller/blob/v1.10.0/pkg/resource/bucket/descriptor.go
  - https://github.com/kubernetes-sigs/aws-load-balancer-controller/blob/v3.5.0/pkg/shared_constants/finalizers.go
finalizers:
  - names: ["finalizers.*.services.k8s.aws/*"]
    owner: {namedAfterGroup: true, external: the cloud provider}
    leavesBehind: the AWS resource, with its data and its cost
  - names: [elbv2.k8s.aws/resources, ingress.k8s.aws/resources, service.k8s.aws/resources, "group.ingress.k8s.aws/*"]
    owner: {workloads: ["*aws-load-balancer-controller"]}
