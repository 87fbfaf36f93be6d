# Merge this key into Argo CD's own ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.jobset.x-k8s.io_JobSet: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "waiting for the JobSet controller" }
    end
    local health = { Completed = "Healthy", Failed = "Degraded", Suspended = "Suspended" }
    return { status = health[status.phase] or "Progressing", message = status.message }
