apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: standin
spec:
  maxUnavailable: 1
  # Before the first training no replica is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: service}
