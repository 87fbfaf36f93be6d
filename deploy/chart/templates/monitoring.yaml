{{- $names := include "jobset.names" . | fromYaml }}
apiVersion: v1
kind: Service
{{ include "jobset.metadata" (list . $names.metricsService) }}
spec:
  selector: {{- include "jobset.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: 8443, protocol: TCP}
{{- if .Values.prometheus.enable }}
{{- $access := printf "%s-prometheus-k8s" $names.full }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "jobset.metadata" (list . (printf "%s-metrics-service-monitor" $names.full)) }}
spec:
  selector:
    matchLabels: {{- include "jobset.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # Prometheus would otherwise label every series with the controller's own namespace.
      metricRelabelings:
        - {sourceLabels: [__name__, exported_namespace], regex: "jobset_namespace_.*;(.+)", targetLabel: namespace}
      tlsConfig:
        {{- if .Values.certManager.enable }}
        serverName: {{ $names.metricsService }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ $names.metricsSecret }}, key: ca.crt}
        {{- else }}
        insecureSkipVerify: true
        {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "jobset.metadata" (list . $access) }}
rules:
  - {apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
{{- $roles := dict "Role" $access }}
{{- if not .Values.controller.namespaces }}
{{- $_ := set $roles "ClusterRole" "jobset-metrics-reader" }}
{{- end }}
{{- range $kind, $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include (ternary "jobset.metadata" "jobset.clusterMetadata" (eq $kind "Role")) (list $ $access) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: prometheus-k8s, namespace: {{ $.Values.prometheus.prometheusNamespace }}}
{{- end }}
{{- end }}
{{- if .Values.prometheus.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $names.full }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- include "jobset.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  jobset.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
