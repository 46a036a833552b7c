- name: A project that an Application in another namespace uses
  command: all -A
  exit: 1
  shows: [application.argoproj.io/chess, on purpose]
  neverShows: [/mail]
  objects:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {namespace: argocd, name: argocd-application-controller, uid: argocd-application-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'argoproj/argocd:v3'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: argoproj.io/v1alpha1
      kind: AppProject
      metadata: {namespace: argocd, name: games, uid: games, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [resources-finalizer.argocd.argoproj.io]}
    - apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata: {namespace: team, name: chess, uid: chess}
      spec: {project: games}
    - apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata: {namespace: argocd, name: mail, uid: mail}
      spec: {project: default}
- name: An Application whose claim is still in use
  command: all -A
  exit: 1
  shows: [1 root cause, pod/backup]
  neverShows: [logs statefulset]
  objects:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {namespace: argocd, name: argocd-application-controller, uid: argocd-application-controller}
      spec: {replicas: 1, template: {spec: {containers: [{name: manager, image: 'argoproj/argocd:v3'}]}}}
      status: {readyReplicas: 1}
    - apiVersion: v1
      kind: Node
      metadata: {name: n1, uid: n1}
      spec: {}
      status: {conditions: [{type: Ready, status: 'True'}]}
    - apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata: {namespace: argocd, name: chess, uid: chess, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [resources-finalizer.argocd.argoproj.io]}
      status: {resources: [{kind: PersistentVolumeClaim, version: v1, namespace: games, name: scores}]}
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {namespace: games, name: scores, uid: scores, deletionTimestamp: '2030-01-01T11:00:00Z', finalizers: [kubernetes.io/pvc-protection]}
    - apiVersion: v1
      kind: Pod
      metadata: {namespace: games, name: backup, uid: backup}
      spec: {nodeName: n1, volumes: [{name: v, persistentVolumeClaim: {claimName: scores}}]}
      status: {phase: Running}
