# For `promtool test rules`. Each alert is quiet on healthy series, and fires on its fault.
rule_files: [alerts.yml]

tests:
  - name: one replica stops, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="standin", instance="a"}', values: 1x9 0x50}
      - {series: 'up{job="standin", instance="b"}', values: 1x39 0x20}
      - {series: 'standin_model_version{instance="a"}', values: 1x9}
      - {series: 'standin_model_version{instance="b"}', values: 1x39}
    promql_expr_test:
      - {eval_time: 20m, expr: &firing 'count by (alertname, instance, task) (ALERTS{alertstate="firing"})'}
      - eval_time: 30m
        expr: *firing
        exp_samples: [{labels: '{alertname="StandinReplicaDown", instance="a"}', value: 1}]
      - eval_time: 45m
        expr: *firing
        exp_samples: [{labels: '{alertname="StandinDown"}', value: 1}]

  - name: requests begin to fail and to slow down, while failed probes never count
    interval: 1m
    input_series:
      - &up {series: 'up{job="standin", instance="a"}', values: 1x120}
      - &model {series: 'standin_model_version{instance="a"}', values: 1x120}
      - {series: 'standin_requests_total{route="/readyz", status="503"}', values: 0+100x60}
      - {series: 'standin_requests_total{route="/score", status="200"}', values: 0+100x60}
      - {series: 'standin_requests_total{route="/score", status="503"}', values: 0x29 0+5x30}
      - series: 'standin_request_duration_seconds_bucket{route="/substitutes/{*id}", le="0.1"}'
        values: 0+100x29 3000+50x30
      - {series: 'standin_request_duration_seconds_bucket{route="/substitutes/{*id}", le="1"}', values: 0+100x60}
      - {series: 'standin_request_duration_seconds_bucket{route="/substitutes/{*id}", le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing}
      - eval_time: 50m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinFailingRequests"}', value: 1}
          - {labels: '{alertname="StandinSlowSubstitutes"}', value: 1}

  - name: a replica that always trails a little loses the database and falls behind
    interval: 1m
    input_series:
      - *up
      - *model
      - {series: 'standin_database_up{instance="a"}', values: 1x9 0 1x19 0x30}
      - {series: 'standin_revision{instance="a"}', values: 0+10x29 300x30}
      - {series: 'standin_revision{instance="b"}', values: 3+10x60}
    promql_expr_test:
      - {eval_time: 11m, expr: *firing}
      - {eval_time: 29m, expr: *firing}
      - eval_time: 50m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinDatabaseAway", instance="a"}', value: 1}
          - {labels: '{alertname="StandinReplicaBehind", instance="a"}', value: 1}

  - name: a replica refuses its only model at start-up
    interval: 1m
    input_series:
      - *up
      - {series: 'standin_refused_models_total{instance="a"}', values: 1x120}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinNoModel", instance="a"}', value: 1}
          - {labels: '{alertname="StandinModelRefused", instance="a"}', value: 1}

  - name: one new model fails its checks and another is damaged
    interval: 1m
    input_series:
      - *up
      - *model
      - {series: 'standin_refused_models_total{instance="a"}', values: 0x89 1x30}
      - {series: 'standin_last_training_passed{task="links"}', values: 1x89 0x30}
      - {series: 'standin_last_training_passed{task="substitutes"}', values: 1x120}
    promql_expr_test:
      - {eval_time: 89m, expr: *firing}
      - eval_time: 95m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinModelRefused", instance="a"}', value: 1}
          - {labels: '{alertname="StandinTrainingFailedChecks", task="links"}', value: 1}

  - name: the stock feed and the nightly training stop
    interval: 5m
    input_series:
      - {series: 'up{job="standin", instance="a"}', values: 1x620}
      - {series: 'standin_model_version{instance="a"}', values: 1x620}
      - {series: standin_stock_updated_timestamp_seconds, values: 0x620}
      - {series: 'standin_last_training_timestamp_seconds{task="links"}', values: 0x620}
    promql_expr_test:
      - {eval_time: 25h, expr: *firing}
      - eval_time: 49h
        expr: *firing
        exp_samples: [{labels: '{alertname="StandinStockStale"}', value: 1}]
      - eval_time: 51h
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinStockStale"}', value: 1}
          - {labels: '{alertname="StandinTrainingOverdue", task="links"}', value: 1}

  - name: empty answers and unknown ids go from rare to common
    interval: 1m
    input_series:
      - *up
      - *model
      - {series: 'standin_answers_total{length="full"}', values: 0+100x120}
      - {series: 'standin_answers_total{length="empty"}', values: 0+5x59 300+80x60}
      - {series: 'standin_errors_total{code="unknown_product"}', values: 0+5x59 300+80x60}
    promql_expr_test:
      - {eval_time: 59m, expr: *firing}
      - eval_time: 2h
        expr: *firing
        exp_samples:
          - {labels: '{alertname="StandinEmptyAnswers"}', value: 1}
          - {labels: '{alertname="StandinUnknownIds"}', value: 1}
