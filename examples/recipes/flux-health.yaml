# Without these expressions, Flux takes a failed JobSet for a healthy one.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: training
  namespace: flux-system
spec:
  interval: 10m
  path: ./training
  prune: true
  wait: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  healthCheckExprs:
    - apiVersion: jobset.x-k8s.io/v1alpha2
      kind: JobSet
      current: has(status.phase) && status.phase == 'Completed'
      failed: has(status.phase) && status.phase == 'Failed'
