global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [alerts.yml]

scrape_configs:
  # The dashboards and the alerts select this job's name.
  - job_name: standin
    authorization:
      credentials_file: /run/secrets/read_key
    static_configs:
      - targets: ["service:8080"]
