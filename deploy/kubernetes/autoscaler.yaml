apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: standin
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: standin}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # Loading a model is a burst of CPU that more replicas would not shorten.
    scaleUp: {stabilizationWindowSeconds: 120}
