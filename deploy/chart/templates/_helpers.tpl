{{- define "jobset.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- /* Every object's name, as YAML. They are upstream's, so that an upgrade replaces it in place. */}}
{{- define "jobset.names" -}}
{{- $name := include "jobset.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- $full := .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
full: {{ $full }}
webhookService: {{ $full }}-webhook-service
webhookSecret: {{ $full }}-webhook-server-cert
metricsSecret: {{ $full }}-metrics-server-cert
{{- if .Values.kustomizeLayout }}
controller: {{ $full }}-controller-manager
container: manager
config: {{ $full }}-manager-config
role: {{ $full }}-manager-role
binding: {{ $full }}-manager-rolebinding
metricsService: {{ $full }}-controller-manager-metrics-service
{{- else }}
controller: {{ $full }}-controller
container: controller
config: {{ $full }}-controller-config
role: {{ $full }}-controller
binding: {{ $full }}-controller
metricsService: {{ $full }}-metrics-service
{{- end }}
{{- end }}

{{- define "jobset.selector" -}}
app.kubernetes.io/name: {{ include "jobset.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- if .Values.kustomizeLayout }}
app.kubernetes.io/managed-by: kustomize
control-plane: controller-manager
{{- else }}
app.kubernetes.io/component: controller
{{- end }}
{{- end }}

{{- define "jobset.labels" -}}
{{- $own := dict "app.kubernetes.io/managed-by" .Release.Service "app.kubernetes.io/version" .Chart.AppVersion }}
{{- merge (include "jobset.selector" . | fromYaml) $own (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- /* Both take a list of the root context and the object's name. */}}
{{- define "jobset.clusterMetadata" -}}
metadata:
  name: {{ index . 1 }}
  labels: {{- include "jobset.labels" (first .) | nindent 4 }}
{{- end }}

{{- define "jobset.metadata" -}}
{{ include "jobset.clusterMetadata" . }}
  namespace: {{ (first .).Release.Namespace }}
{{- end }}

{{- /* With only Roles, the controller cannot put a certificate of its own into the webhook configurations. */}}
{{- define "jobset.hasMountedCertificate" -}}
{{- if or .Values.certManager.enable .Values.controller.namespaces }}true{{ end }}
{{- end }}

{{- define "jobset.agentImage" -}}
{{- $repository := regexReplaceAll "[^/]*$" .Values.image.repository "" }}
{{- .Values.agent.image | default (printf "%sjobset-agent:%v" $repository (.Values.image.tag | default .Chart.AppVersion)) }}
{{- end }}

{{- define "jobset.configuration" -}}
{{- $names := include "jobset.names" . | fromYaml -}}
apiVersion: config.jobset.x-k8s.io/v1alpha1
kind: Configuration
leaderElection:
  leaderElect: {{ .Values.controller.leaderElection.enable }}
clientConnection:
  qps: {{ .Values.controller.clientConnection.qps }}
  burst: {{ int .Values.controller.clientConnection.burst }}
internalCertManagement:
  enable: {{ not (include "jobset.hasMountedCertificate" .) }}
  {{- if not (include "jobset.hasMountedCertificate" .) }}
  webhookServiceName: {{ $names.webhookService }}
  webhookSecretName: {{ $names.webhookSecret }}
  {{- end }}
{{- with .Values.controller.featureGates }}
featureGates: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "jobset.defaultAnnotations" -}}
{{- $annotations := deepCopy .Values.controller.defaultAnnotations }}
{{- with .Values.gangs.default }}
{{- $_ := set $annotations "jobset-rs/gang-scheduler" . }}
{{- end }}
{{- toYaml $annotations }}
{{- end }}

{{- define "jobset.arguments" -}}
{{- $arguments := list }}
{{- range $key, $value := include "jobset.defaultAnnotations" . | fromYaml }}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) }}
{{- $arguments = append $arguments (printf "--default-annotation=%s=%s" $key $text) }}
{{- end }}
{{- with .Values.controller.namespaces }}
{{- $arguments = concat $arguments (list (printf "--namespaces=%s" (join "," .)) "--watch-nodes=false") }}
{{- end }}
{{- range .Values.nodeHealth.rules }}
{{- $arguments = append $arguments (printf "--unhealthy-node=%s" .) }}
{{- end }}
{{- if not .Values.nodeHealth.defaultRules }}
{{- $arguments = append $arguments "--default-health-rules=false" }}
{{- end }}
{{- if not .Values.controller.copyWorkerOutput }}
{{- $arguments = append $arguments "--copy-worker-output=false" }}
{{- end }}
{{- if ne (toString .Values.controller.maxCheckpointWait) "1h" }}
{{- $arguments = append $arguments (printf "--max-checkpoint-wait=%v" .Values.controller.maxCheckpointWait) }}
{{- end }}
{{- if ne (int .Values.controller.maxJobSetsWithSeries) 1000 }}
{{- $arguments = append $arguments (printf "--max-jobsets-with-series=%d" (int .Values.controller.maxJobSetsWithSeries)) }}
{{- end }}
{{- concat $arguments (.Values.controller.extraArgs | default list) | toYaml }}
{{- end }}

{{- /* The gang schedulers that the values ask for in any way. */}}
{{- define "jobset.gangSchedulers" -}}
{{- $schedulers := .Values.gangs.schedulers }}
{{- with get (include "jobset.defaultAnnotations" . | fromYaml) "jobset-rs/gang-scheduler" }}
{{- $schedulers = append $schedulers . }}
{{- end }}
{{- $gates := .Values.controller.featureGates | default dict }}
{{- if dig "JobSetWorkloadAwareSchedulingAPI" $gates.AllAlpha $gates }}
{{- $schedulers = append $schedulers "Native" }}
{{- end }}
{{- $schedulers | uniq | toYaml }}
{{- end }}

{{- /* An alert that names the JobSet, or only the namespace for a JobSet that has no series of its own. */}}
{{- define "jobset.alertByName" -}}
{{- printf "(%[1]s) or ((%[2]s) unless on (namespace) (%[1]s))" (first .) (last .) | squote }}
{{- end }}
