{{- $names := include "jobset.names" . | fromYaml }}
{{- $name := include "jobset.name" . }}
{{- if not (include "jobset.hasMountedCertificate" .) }}
# It has no data, so that the controller owns all of it and an upgrade conflicts with nothing.
apiVersion: v1
kind: Secret
{{ include "jobset.metadata" (list . $names.webhookSecret) }}
{{- else if .Values.certManager.enable }}
{{- $own := dict "kind" "Issuer" "name" (printf "%s-self-signed-issuer" $name) }}
{{- if not .Values.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "jobset.metadata" (list . $own.name) }}
spec:
  selfSigned: {}
{{- end }}
{{- range list (list "cert" $names.webhookService $names.webhookSecret) (list "metrics-cert" $names.metricsService $names.metricsSecret) }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "jobset.metadata" (list $ (printf "%s-%s" $name (first .))) }}
spec:
  secretName: {{ last . }}
  issuerRef: {{- $.Values.certManager.issuerRef | default $own | toYaml | nindent 4 }}
  dnsNames:
    - {{ index . 1 }}.{{ $.Release.Namespace }}.svc
    - {{ index . 1 }}.{{ $.Release.Namespace }}.svc.{{ $.Values.kubernetesClusterDomain | default "cluster.local" }}
{{- end }}
{{- end }}
