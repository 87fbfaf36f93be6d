# For `promtool test rules`. `cargo xtask alerts` renders rules.yaml from the chart, and runs it.
# A test in tests/suites checks that the controller serves every series that is named here.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a busy cluster with a team at its quota raises nothing
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0+5x60}
      - {series: 'jobset_namespace_failed_requests_total{service="jobset-metrics-service",namespace="a",reason="QuotaExceeded"}', values: 0+5x60}
      # Some JobSet is always starting, and none for long.
      - {series: 'jobset_namespace_longest_downtime_seconds{service="jobset-metrics-service",namespace="a"}', values: 420x60}
      - {series: 'jobset_namespace_recoveries_total{service="jobset-metrics-service",namespace="a",speed="normal"}', values: 0+1x60}
      - {series: 'jobset_namespace_recoveries_total{service="jobset-metrics-service",namespace="a",speed="slow"}', values: 0x60}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="a",risk="restart_loop"}', values: 0x40 1 0x19}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="a",risk="no_progress"}', values: 0x20 1x5 0x34}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="a",risk="agents_missing"}', values: 0x20 1 0x39}
      - {series: 'jobset_incident_to_step_seconds_sum{service="jobset-metrics-service"}', values: 0+420x60}
      - {series: 'jobset_incident_to_step_seconds_count{service="jobset-metrics-service"}', values: 0+1x60}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: the controller is down
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0x10 stale}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 14m, exp_samples: []}
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 17m
        exp_samples: [{labels: '{alertname="JobSetControllerNotReconciling"}', value: 1}]

  - name: each trouble raises its own alert, in its own namespace
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0+5x40}
      - {series: 'jobset_namespace_failed_requests_total{service="jobset-metrics-service",namespace="a",reason="RequestRefused"}', values: 0+5x40}
      - {series: 'jobset_namespace_longest_downtime_seconds{service="jobset-metrics-service",namespace="b"}', values: 0+60x40}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="c",risk="restart_loop"}', values: 1 0x7 1 0x7 1 0x7 1 0x7 1 0x7}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="d",risk="low_on_restarts"}', values: 1x40}
      - {series: 'jobset_namespace_recoveries_total{service="jobset-metrics-service",namespace="e",speed="normal"}', values: 0+4x40}
      - {series: 'jobset_namespace_recoveries_total{service="jobset-metrics-service",namespace="e",speed="slow"}', values: 0+1x40}
      - {series: 'jobset_namespace_restarts_total{service="jobset-metrics-service",namespace="f",cause="Stalled"}', values: 0x30 1x9}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="g",risk="no_progress"}', values: 0x10 1x29}
      - {series: 'jobset_namespace_jobsets_at_risk{service="jobset-metrics-service",namespace="h",risk="agents_missing"}', values: 1x40}
      - {series: 'jobset_incident_to_step_seconds_sum{service="jobset-metrics-service"}', values: 0+2000x40}
      - {series: 'jobset_incident_to_step_seconds_count{service="jobset-metrics-service"}', values: 0+1x40}
    promql_expr_test:
      - expr: 'count by (alertname, namespace) (ALERTS{alertstate="firing"})'
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="JobSetRequestsFailing", namespace="a"}', value: 1}
          - {labels: '{alertname="JobSetStuck", namespace="b"}', value: 1}
          - {labels: '{alertname="JobSetRestartLoop", namespace="c"}', value: 1}
          - {labels: '{alertname="JobSetRestartBudgetLow", namespace="d"}', value: 1}
          - {labels: '{alertname="JobSetRestartsSlow", namespace="e"}', value: 1}
          - {labels: '{alertname="JobSetStalled", namespace="f"}', value: 1}
          - {labels: '{alertname="JobSetStalled", namespace="g"}', value: 1}
          - {labels: '{alertname="JobSetAgentsMissing", namespace="h"}', value: 1}
          - {labels: '{alertname="JobSetStepsResumeSlowly", namespace="jobset-system"}', value: 1}

  - name: an alert names the JobSet that has series of its own, and then not its namespace too
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0+5x40}
      - {series: 'jobset_namespace_longest_downtime_seconds{service="jobset-metrics-service",namespace="a"}', values: 0+60x40}
      - {series: 'jobset_run_downtime_seconds{service="jobset-metrics-service",namespace="a",jobset_name="stuck"}', values: 0+60x40}
      - {series: 'jobset_run_at_risk{service="jobset-metrics-service",namespace="a",jobset_name="hung",risk="no_progress"}', values: 1x40}
      - {series: 'jobset_run_last_progress_timestamp_seconds{service="jobset-metrics-service",namespace="a",jobset_name="hung"}', values: 0x40}
      - {series: 'jobset_run_at_risk{service="jobset-metrics-service",namespace="a",jobset_name="nan",risk="not_a_number"}', values: 1x40}
      - {series: 'jobset_run_at_risk{service="jobset-metrics-service",namespace="a",jobset_name="fresh",risk="did_not_resume"}', values: 1x40}
      - {series: 'jobset_run_unsaved_seconds{service="jobset-metrics-service",namespace="a",jobset_name="unsaved"}', values: 10000+60x40}
      - {series: 'jobset_run_unsaved_seconds{service="jobset-metrics-service",namespace="a",jobset_name="sound"}', values: 0+60x40}
    promql_expr_test:
      - expr: 'count by (alertname, jobset_name) (ALERTS{alertstate="firing"})'
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="JobSetStuck", jobset_name="stuck"}', value: 1}
          - {labels: '{alertname="JobSetStalled", jobset_name="hung"}', value: 1}
          - {labels: '{alertname="JobSetNotANumber", jobset_name="nan"}', value: 1}
          - {labels: '{alertname="JobSetDidNotResume", jobset_name="fresh"}', value: 1}
          - {labels: '{alertname="JobSetNotSaving", jobset_name="unsaved"}', value: 1}
