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
          expr: 'absent(controller_runtime_reconcile_errors_total{ {{- $here -}} })'
          for: 5m
          labels: {severity: critical, namespace: {{ quote .Release.Namespace }}}
          annotations: {summary: "No replica is reconciling, so no JobSet starts, restarts or ends."}
        - alert: JobSetRequestsFailing
          # A team at its quota is working as intended.
          expr: 'sum by (namespace) (rate(jobset_namespace_failed_requests_total{ {{- $here -}} , reason!="QuotaExceeded"}[5m])) > 0'
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "The API server keeps refusing a write. `kubectl get jobsets -o wide` says which."}
        - alert: JobSetRestartsSlow
          expr: 'sum by (namespace) (rate(jobset_namespace_recoveries_total{ {{- $here -}} , speed="slow"}[1h])) / sum by (namespace) (rate(jobset_namespace_recoveries_total{ {{- $here -}} }[1h])) > 0.1'
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "More than one restart in ten takes over ten minutes."}
        - alert: JobSetStuck
          # Waiting in a queue, or behind a stage that runs, is not being stuck.
          expr: {{ include "jobset.alertByName" (list (printf `max by (namespace, jobset_name) (jobset_run_downtime_seconds{%[1]s}) > 1800` $here) (printf `max by (namespace) (jobset_namespace_longest_downtime_seconds{%[1]s}) > 1800` $here)) }}
          labels: {severity: warning}
          annotations: {summary: "A JobSet has been starting or recovering for half an hour. `kubectl jobset explain` says why."}
        - alert: JobSetRestartLoop
          # Each attempt may be Running for a moment before it fails.
          expr: {{ include "jobset.alertByName" (list (printf `max by (namespace, jobset_name) (max_over_time(jobset_run_at_risk{%[1]s, risk="restart_loop"}[10m]))` $here) (printf `max by (namespace) (max_over_time(jobset_namespace_jobsets_at_risk{%[1]s, risk="restart_loop"}[10m])) > 0` $here)) }}
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "A JobSet keeps restarting. `kubectl jobset history` says why."}
        - alert: JobSetRestartBudgetLow
          expr: {{ include "jobset.alertByName" (list (printf `max by (namespace, jobset_name) (jobset_run_at_risk{%[1]s, risk="low_on_restarts"})` $here) (printf `max by (namespace) (jobset_namespace_jobsets_at_risk{%[1]s, risk="low_on_restarts"}) > 0` $here)) }}
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "A JobSet has nearly spent its restarts. The annotation jobset-rs/max-restarts raises them."}
        - alert: JobSetStalled
          # The second half is for a run that has no stall-timeout to restart it.
          expr: {{ include "jobset.alertByName" (list (printf `max by (namespace, jobset_name) (jobset_run_at_risk{%[1]s, risk="stalled"} or (jobset_run_at_risk{%[1]s, risk="no_progress"} and ignoring (risk) time() - jobset_run_last_progress_timestamp_seconds{%[1]s} > 900))` $here) (printf `sum by (namespace) (increase(jobset_namespace_restarts_total{%[1]s, cause="Stalled"}[30m])) > 0 or max by (namespace) (min_over_time(jobset_namespace_jobsets_at_risk{%[1]s, risk="no_progress"}[15m])) > 0` $here)) }}
          labels: {severity: warning}
          annotations: {summary: "A supervised run has stopped making progress. `kubectl jobset explain` and `history` say where its ranks are."}
        - alert: JobSetAgentsMissing
          expr: {{ include "jobset.alertByName" (list (printf `max by (namespace, jobset_name) (jobset_run_at_risk{%[1]s, risk="agents_missing"})` $here) (printf `max by (namespace) (jobset_namespace_jobsets_at_risk{%[1]s, risk="agents_missing"}) > 0` $here)) }}
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "A supervised run's agents cannot reach the controller. `kubectl get jobsets -o wide` names their pods."}
        - alert: JobSetNotANumber
          expr: 'max by (namespace, jobset_name) (jobset_run_at_risk{ {{- $here -}} , risk="not_a_number"})'
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "A run's metric is NaN or infinite. The annotation jobset-rs/nan-timeout restarts such a run."}
        - alert: JobSetDidNotResume
          expr: 'max by (namespace, jobset_name) (jobset_run_at_risk{ {{- $here -}} , risk="did_not_resume"})'
          labels: {severity: warning}
          annotations: {summary: "A run has begun well before its latest checkpoint, and may soon write over it."}
        - alert: JobSetNotSaving
          expr: 'max by (namespace, jobset_name) (jobset_run_unsaved_seconds{ {{- $here -}} }) > {{ int .Values.prometheus.unsavedSeconds }}'
          labels: {severity: warning}
          annotations: {summary: "A run has long saved nothing. `kubectl jobset status` says how much work is at risk."}
        - alert: JobSetStepsResumeSlowly
          expr: 'sum(rate(jobset_incident_to_step_seconds_sum{ {{- $here -}} }[1h])) / sum(rate(jobset_incident_to_step_seconds_count{ {{- $here -}} }[1h])) > 1800'
          for: 15m
          labels: {severity: warning, namespace: {{ quote .Release.Namespace }}}
          annotations: {summary: "On average, a supervised run takes over half an hour from an incident to its next step."}
        - alert: JobSetSuspectNode
          expr: 'max by (node) (jobset_suspect_node{ {{- $here -}} }) > 0'
          labels: {severity: warning, namespace: {{ quote .Release.Namespace }}}
          annotations: {summary: "Several JobSets have failed on this node. `kubectl jobset nodes` has the evidence."}
{{- end }}
