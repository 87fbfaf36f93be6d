{{- $names := include "jobset.names" . | fromYaml }}
apiVersion: v1
kind: ServiceAccount
{{ include "jobset.metadata" (list . $names.controller) }}
{{- $namespaces := .Values.controller.namespaces }}
{{- $managesCertificate := not (include "jobset.hasMountedCertificate" .) }}
{{- range $namespace := $namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $namespace }}Cluster{{ end }}RoleBinding
{{ include "jobset.clusterMetadata" (list $ $names.binding) }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ if not $namespace }}Cluster{{ end }}Role, name: {{ $names.role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $names.controller }}, namespace: {{ $.Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $namespace }}Cluster{{ end }}Role
{{ include "jobset.clusterMetadata" (list $ $names.role) }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/finalizers], verbs: [update]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [services], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, delete]}
  {{- if regexMatch "[1-9]" (toString $.Values.controller.maxCheckpointWait) }}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch, create, delete]}
  {{- end }}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  {{- if not $namespace }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  {{- end }}
  {{- $groups := dict "Volcano" "scheduling.volcano.sh" "Coscheduling" "scheduling.x-k8s.io" "KAI" "scheduling.run.ai" "Native" "scheduling.k8s.io" }}
  {{- range include "jobset.gangSchedulers" $ | fromYamlArray }}
  - apiGroups: [{{ get $groups . | required (printf "%s is not a gang scheduler" .) }}]
    resources: [podgroups{{ if eq . "Native" }}, workloads{{ end }}]
    verbs: [list, watch, create, patch, delete]
  {{- end }}
  # For admission.
  - {apiGroups: [""], resources: [persistentvolumeclaims, pods], verbs: [get]}
  {{- if $managesCertificate }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [jobset-mutating-webhook-configuration, jobset-validating-webhook-configuration]
    verbs: [get, update]
  {{- end }}
{{- end }}
{{- $bindings := list (list "Role" "jobset-leader-election-role" "jobset-leader-election-rolebinding") }}
{{- if not $namespaces }}
{{- $bindings = append $bindings (list "ClusterRole" "jobset-proxy-role" "jobset-proxy-rolebinding") }}
{{- $bindings = append $bindings (list "ClusterRole" "jobset-metrics-reader" "jobset-metrics-reader-rolebinding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "jobset.clusterMetadata" (list . "jobset-proxy-role") }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "jobset.clusterMetadata" (list . "jobset-metrics-reader") }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "jobset.metadata" (list . "jobset-leader-election-role") }}
rules:
  {{- if .Values.externalConfiguration }}
  # The administrator's configuration may name any Lease.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update]}
  {{- else }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [6d4f6a47.jobset.x-k8s.io], verbs: [get, update]}
  {{- end }}
  # The record of failures by node.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [jobset-node-failures], verbs: [get, update]}
{{- if $managesCertificate }}
{{- $bindings = append $bindings (list "Role" "jobset-manager-secrets-role" "jobset-manager-secrets-rolebinding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "jobset.metadata" (list . "jobset-manager-secrets-role") }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $names.webhookSecret }}], verbs: [get, update]}
{{- end }}
{{- range $bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ first . }}Binding
{{ include (ternary "jobset.metadata" "jobset.clusterMetadata" (eq (first .) "Role")) (list $ (last .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ first . }}, name: {{ index . 1 }}}
subjects:
  - {kind: ServiceAccount, name: {{ $names.controller }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- if not $namespaces }}
{{- /* For administrators to bind. */}}
{{- range $role, $verbs := dict "viewer" "get, list, watch" "editor" "get, list, watch, create, update, patch, delete" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "jobset.clusterMetadata" (list $ (printf "jobset-jobset-%s-role" $role)) }}
rules:
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [{{ $verbs }}]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [get]}
{{- end }}
{{- end }}
