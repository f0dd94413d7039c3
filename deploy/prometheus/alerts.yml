groups:
  - name: standin-service
    rules:
      - alert: StandinDown
        expr: absent(up{job="standin"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers. Check the service's log, and Prometheus's copy of the read key.

      - alert: StandinReplicaDown
        expr: up{job="standin"} == 0 and on () max(up{job="standin"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One replica does not answer. Check its log.

      - alert: StandinFailingRequests
        # A probe's 503 is no caller's failure.
        expr: |
          sum(rate(standin_requests_total{status=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
            / sum(rate(standin_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail. The Service dashboard shows their codes.

      - alert: StandinSlowSubstitutes
        expr: |
          histogram_quantile(0.99,
            sum by (le) (rate(standin_request_duration_seconds_bucket{route="/substitutes/{*id}"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of substitute lookups take more than 100 ms. Add cores or replicas.

      - alert: StandinDatabaseAway
        expr: standin_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot reach the database. Writes fail, and reads use old stock.

      - alert: StandinReplicaBehind
        # Against an earlier revision, because replicas are scraped at different moments.
        expr: standin_revision < on () group_left () max(standin_revision offset 2m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica lacks writes that another one has. Check its log.

  - name: standin-quality
    rules:
      - alert: StandinNoModel
        expr: up{job="standin"} == 1 unless on (instance) standin_model_version
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A replica has no model. Run `standin train`.

      - alert: StandinModelRefused
        # A refusal at start-up comes before the first scrape, so it shows as no increase.
        expr: |
          increase(standin_refused_models_total[1h]) > 0
            or (standin_refused_models_total > 0 unless standin_refused_models_total offset 1h)
        labels: {severity: warning}
        annotations:
          summary: A replica could not load the active model. Train again, or activate another version.

      - alert: StandinTrainingFailedChecks
        expr: min by (task) (standin_last_training_passed) == 0
        labels: {severity: warning}
        annotations:
          summary: The newest model failed its checks. The training's output says why.

      - alert: StandinTrainingOverdue
        # One missed night is tolerated.
        expr: time() - max by (task) (standin_last_training_timestamp_seconds) > 50 * 3600
        labels: {severity: warning}
        annotations:
          summary: No training has finished for two days. Check the scheduled job.

      - alert: StandinStockStale
        expr: time() - max(standin_stock_updated_timestamp_seconds) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: Stock has not changed for over a day, so sold-out products may be offered. Check the feed.

      - alert: StandinEmptyAnswers
        expr: |
          sum(rate(standin_answers_total{length="empty"}[30m])) / sum(rate(standin_answers_total[30m])) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of substitute lists are empty. Check the stock feed and the callers' filters.

      - alert: StandinUnknownIds
        expr: |
          sum(rate(standin_errors_total{code=~"unknown_product|unknown_store"}[30m]))
            / (sum(rate(standin_answers_total[30m]))
              + sum(rate(standin_errors_total{code=~"unknown_product|unknown_store"}[30m]))) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of queries name an unknown product or store. Check the catalog import.
