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
  # Flux reports a failure when this runs out, so make it longer than the run.
  timeout: 12h
  sourceRef:
    kind: GitRepository
    name: flux-system
  healthCheckExprs:
    - apiVersion: jobset.x-k8s.io/v1alpha2
      kind: JobSet
      # Evaluated first. The others are errors until there is a status, and has(status) is not valid CEL.
      inProgress: >-
        has(metadata.managedFields) &&
        !metadata.managedFields.exists(each, has(each.subresource) && each.subresource == 'status')
      current: has(status.phase) && status.phase == 'Completed'
      failed: has(status.phase) && status.phase == 'Failed'
