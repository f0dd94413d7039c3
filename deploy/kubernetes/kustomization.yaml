# Needs a Postgres, and the Secret `standin` that docs/deploy.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: standin}
    includeSelectors: true
resources:
  - autoscaler.yaml
  - deployment.yaml
  - disruption-budget.yaml
  - encoder-cache.yaml
  - service.yaml
  - training.yaml
