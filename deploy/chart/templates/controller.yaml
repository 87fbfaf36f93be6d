{{- $names := include "jobset.names" . | fromYaml }}
{{- $controller := .Values.controller }}
{{- $certificate := ternary "cert" "webhook-cert" .Values.kustomizeLayout }}
{{- if and (gt (int $controller.replicas) 1) (not $controller.leaderElection.enable) }}
{{- fail "controller.replicas must be 1 when controller.leaderElection.enable is false" }}
{{- end }}
{{- $tag := toString .Values.image.tag }}
{{- if and (regexMatch "^rs-[0-9]+[.][0-9]+[.][0-9]+" $tag) (not (hasPrefix .Chart.AppVersion $tag)) }}
{{- fail (printf "image.tag is %s, and this chart is for %s; set it to the tag that `cargo xtask image` printed" $tag .Chart.AppVersion) }}
{{- end }}
{{- if not .Values.externalConfiguration }}
apiVersion: v1
kind: ConfigMap
{{ include "jobset.metadata" (list . $names.config) }}
data:
  controller_manager_config.yaml: | {{- include "jobset.configuration" . | nindent 4 }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "jobset.metadata" (list . $names.controller) }}
  {{- with $controller.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  replicas: {{ $controller.replicas }}
  {{- if or (not $controller.leaderElection.enable) $controller.hostNetwork }}
  # A new pod cannot run beside the old one, so the old one goes first.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "jobset.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "jobset.labels" . | nindent 8 }}
      annotations:
        # So that every upgrade replaces the pods.
        revision: {{ quote .Release.Revision }}
        checksum/config: {{ include "jobset.configuration" . | sha256sum }}
        {{- with $controller.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $names.controller }}
      terminationGracePeriodSeconds: 15
      securityContext: {{- toYaml $controller.podSecurityContext | nindent 8 }}
      {{- range $field := list "nodeSelector" "affinity" "tolerations" "priorityClassName" "hostNetwork" }}
      {{- with get $controller $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if $controller.hostNetwork }}
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- if not $controller.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "jobset.selector" . | nindent 20 }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $names.container }}
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          # With no args of its own, an apply keeps those that the administrator has added.
          command:
            - /manager
            - --config=/controller_manager_config.yaml
            - --agent-image=$(AGENT_IMAGE)
            - --agent-url=https://{{ $names.webhookService }}.{{ .Release.Namespace }}.svc
          env: {{- prepend $controller.env (dict "name" "AGENT_IMAGE" "value" (include "jobset.agentImage" .)) | toYaml | nindent 12 }}
          {{- with include "jobset.arguments" . | fromYamlArray }}
          args: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- range $field := list "envFrom" "resources" "securityContext" }}
          {{- with get $controller $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8443, protocol: TCP}
            - {name: {{ ternary "webhook-server" "webhook" .Values.kustomizeLayout }}, containerPort: 9443, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            periodSeconds: 3
          # Keeps answering until the API server has stopped sending admission requests here.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          volumeMounts:
            - {name: manager-config, mountPath: /controller_manager_config.yaml, subPath: controller_manager_config.yaml}
            {{- if or (include "jobset.hasMountedCertificate" .) .Values.externalConfiguration }}
            - {name: {{ $certificate }}, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
            {{- end }}
            {{- if .Values.certManager.enable }}
            - {name: metrics-certs, mountPath: /tmp/k8s-metrics-server/serving-certs, readOnly: true}
            {{- end }}
            {{- with $controller.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: manager-config
          configMap: {name: {{ $names.config }}, optional: {{ .Values.externalConfiguration }}}
        {{- if or (include "jobset.hasMountedCertificate" .) .Values.externalConfiguration }}
        - name: {{ $certificate }}
          secret: {secretName: {{ $names.webhookSecret }}}
        {{- end }}
        {{- if .Values.certManager.enable }}
        - name: metrics-certs
          secret: {secretName: {{ $names.metricsSecret }}}
        {{- end }}
        {{- with $controller.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- $budget := $controller.podDisruptionBudget }}
{{- if $budget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "jobset.metadata" (list . (printf "%s-controller-pdb" $names.full)) }}
spec:
  {{- if not (kindIs "invalid" $budget.maxUnavailable) }}
  maxUnavailable: {{ $budget.maxUnavailable }}
  {{- else if not (kindIs "invalid" $budget.minAvailable) }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: 1
  {{- end }}
  selector:
    matchLabels: {{- include "jobset.selector" . | nindent 6 }}
{{- end }}
