{{- if .Values.prometheus.alerts }}
{{- $names := include "jobset.names" . | fromYaml }}
{{- $here := printf "service=%q" $names.metricsService }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "jobset.metadata" (list . (printf "%s-alerts" $names.full)) }}
spec:
  groups:
    - name: jobset
      rules:
        - alert: JobSetControllerNotReconciling
          # Only a replica that reconciles has this series.
          expr: 'absent(controller_runtime_reconcile_errors_total{ {{- $names := include "jobset.names" . | fromYaml }}
{{- $here -}} })'
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No replica is reconciling, so no JobSet starts, restarts or ends."}
        - alert: JobSetRequestsFailing
          expr: 'sum(rate(controller_runtime_reconcile_errors_total{ {{- $names := include "jobset.names" . | fromYaml }}
{{- $here -}} }[5m])) > 0'
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "The API server keeps refusing a write. `kubectl get jobsets -A -o wide` says which."}
        - alert: JobSetRestartsSlow
          expr: 'histogram_quantile(0.9, sum by (le) (rate(jobset_restart_duration_seconds_bucket{ {{- $names := include "jobset.names" . | fromYaml }}
{{- $here -}} }[1h]))) > 600'
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "One restart in ten takes more than ten minutes."}
        - alert: JobSetStuck
          # Waiting in a queue, or behind a stage that runs, is not being stuck.
          expr: 'sum by (reason) (jobset_jobsets_by_reason{ {{- $here -}} , reason!~"JobsReady|WaitingForDependency|Suspended|Completed|Failed"}) > 0'
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "For half an hour, some JobSet has been held up for this reason. `kubectl jobset top -A` says which."}
        - alert: JobSetRestartLoop
          # Each attempt may be Running for a moment before it fails.
          expr: 'max(max_over_time(jobset_jobsets_restart_looping{ {{- $here -}} }[10m])) > 0'
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "A JobSet keeps restarting. `kubectl jobset history` says why."}
        - alert: JobSetRestartBudgetLow
          expr: 'sum(jobset_jobsets_low_on_restarts{ {{- $here -}} }) > 0'
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "A JobSet has nearly spent its restarts. The annotation jobset-rs/max-restarts raises them."}
{{- end }}
