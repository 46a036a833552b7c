- name: The load balancer controller does not own a bucket
  command: all -A
  exit: 1
  shows: [cloud provider]
  neverShows: [deployment.apps/aws-load-balancer]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: aws-load-balancer-controller, uid: aws-load-balancer-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'eks/aws-load-balancer-controller:v3'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: s3.services.k8s.aws/v1alpha1
      kind: Bucket
      metadata: {namespace: shop, name: photos, uid: photos, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [finalizers.s3.services.k8s.aws/Bucket]}
- name: The load balancer controller is scaled to zero
  command: all -A
  exit: 1
  shows: [scale deployment.apps/lb]
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: kube-system, name: lb, uid: lb}
      spec: {replicas: 0, template: {spec: {containers: [{name: manager, image: 'eks/aws-load-balancer-controller:v3'}]}}}
      status: {readyReplicas: 0}
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {namespace: shop, name: web, uid: web, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [ingress.k8s.aws/resources]}
