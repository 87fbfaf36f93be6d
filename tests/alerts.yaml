# For `promtool test rules`. `cargo xtask alerts` renders rules.yaml from the chart, and runs it.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy cluster with a long queue raises nothing
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0x60}
      - {series: 'jobset_jobsets_by_reason{service="jobset-metrics-service",reason="Suspended"}', values: 500x60}
      - {series: 'jobset_jobsets_by_reason{service="jobset-metrics-service",reason="WaitingForDependency"}', values: 3x60}
      - {series: 'jobset_jobsets_by_reason{service="jobset-metrics-service",reason="JobsNotReady"}', values: 1x20 0x5 1x20 0x15}
      - {series: 'jobset_jobsets_restart_looping{service="jobset-metrics-service"}', values: 0x40 1 0x19}
      - {series: 'jobset_jobsets_low_on_restarts{service="jobset-metrics-service"}', values: 0x60}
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

  - name: each trouble raises its own alert
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{service="jobset-metrics-service"}', values: 0+5x40}
      - {series: 'jobset_jobsets_by_reason{service="jobset-metrics-service",reason="QuotaExceeded"}', values: 2x40}
      - {series: 'jobset_jobsets_restart_looping{service="jobset-metrics-service"}', values: 1 0x7 1 0x7 1 0x7 1 0x7 1 0x7}
      - {series: 'jobset_jobsets_low_on_restarts{service="jobset-metrics-service"}', values: 1x40}
      - {series: 'jobset_restart_duration_seconds_bucket{service="jobset-metrics-service",le="900"}', values: 0x40}
      - {series: 'jobset_restart_duration_seconds_bucket{service="jobset-metrics-service",le="+Inf"}', values: 0+1x40}
    promql_expr_test:
      - expr: 'count by (alertname, reason) (ALERTS{alertstate="firing"})'
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="JobSetRequestsFailing"}', value: 1}
          - {labels: '{alertname="JobSetRestartBudgetLow"}', value: 1}
          - {labels: '{alertname="JobSetRestartLoop"}', value: 1}
          - {labels: '{alertname="JobSetRestartsSlow"}', value: 1}
          - {labels: '{alertname="JobSetStuck", reason="QuotaExceeded"}', value: 1}
