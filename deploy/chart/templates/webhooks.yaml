{{- $names := include "jobset.names" . | fromYaml }}
apiVersion: v1
kind: Service
{{ include "jobset.metadata" (list . $names.webhookService) }}
spec:
  selector: {{- include "jobset.selector" . | nindent 4 }}
  ports:
    - port: 443
      targetPort: 9443
      protocol: TCP
      {{- if not .Values.kustomizeLayout }}
      name: webhook
      {{- end }}
{{- $authority := "" }}
{{- if and .Values.controller.namespaces (not .Values.certManager.enable) }}
{{- /* The certificate is made here, beside its only other use, and an upgrade keeps it. */}}
{{- $data := dig "data" dict (lookup "v1" "Secret" .Release.Namespace $names.webhookSecret) }}
{{- if not (get $data "ca.crt") }}
{{- $host := printf "%s.%s.svc" $names.webhookService .Release.Namespace }}
{{- $signer := genCA "jobset-ca" 3650 }}
{{- $pair := genSignedCert $host nil (list $host) 3650 $signer }}
{{- $data = dict "ca.crt" (b64enc $signer.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
{{ include "jobset.metadata" (list . $names.webhookSecret) }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- $exclusive := "has(object.metadata.annotations) && 'alpha.jobset.sigs.k8s.io/exclusive-topology' in object.metadata.annotations && !('alpha.jobset.sigs.k8s.io/node-selector' in object.metadata.annotations)" }}
{{- range $kind, $verb := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
{{ include "jobset.clusterMetadata" (list $ (printf "jobset-%s-webhook-configuration" (lower $kind))) }}
  {{- if $.Values.certManager.enable }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ include "jobset.name" $ }}-cert
  {{- end }}
webhooks:
  {{- /* Only a pod that is placed exclusively needs an answer. The others just get their priority label. */}}
  {{- range $hook := concat (list "jobset" "pod") (ternary (list "otherpod") list (eq $verb "mutate")) }}
  {{- $path := ternary "jobset-x-k8s-io-v1alpha2-jobset" "-v1-pod" (eq $hook "jobset") }}
  {{- if or $.Values.kustomizeLayout (eq $hook "otherpod") }}
  - name: {{ trunc 1 $verb }}{{ $hook }}.kb.io
  {{- else }}
  - name: {{ $verb }}-{{ $path }}.x-k8s.io
  {{- end }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ ternary "Ignore" "Fail" (eq $hook "otherpod") }}
    timeoutSeconds: {{ ternary 2 10 (eq $hook "otherpod") }}
    clientConfig:
      service: {name: {{ $names.webhookService }}, namespace: {{ $.Release.Namespace }}, path: /{{ $verb }}-{{ $path }}}
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    {{- with $.Values.controller.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    {{- if eq $hook "jobset" }}
    rules:
      - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
    {{- else }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: jobset.sigs.k8s.io/jobset-name, operator: Exists}
    matchConditions:
      - name: placement
        expression: {{ ternary $exclusive (printf "!(%s)" $exclusive) (eq $hook "pod") | quote }}
    {{- end }}
  {{- end }}
{{- end }}
