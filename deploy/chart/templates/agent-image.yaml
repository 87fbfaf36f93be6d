{{- if .Values.agent.keepOnNodes }}
{{- $name := printf "%s-agent-image" (include "jobset.names" . | fromYaml).full }}
# A kubelet keeps the image of a running pod, and other pods on its node can then use it without pulling.
apiVersion: apps/v1
kind: DaemonSet
{{ include "jobset.metadata" (list . $name) }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      securityContext: {{- toYaml .Values.controller.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "jobset.agentImage" . | quote }}
          args: [idle]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
          securityContext: {{- toYaml .Values.controller.securityContext | nindent 12 }}
{{- end }}
