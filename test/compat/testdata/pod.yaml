# A pod without its Node, of which the answer says that it could not be read.
apiVersion: v1
kind: Pod
metadata: {namespace: mail, name: relay-0, deletionTimestamp: "2024-07-09T16:00:00Z", deletionGracePeriodSeconds: 30}
spec: {nodeName: rack-2}
status: {phase: Running}
