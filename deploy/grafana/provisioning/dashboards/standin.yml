apiVersion: 1
providers:
  - name: Standin
    folder: Standin
    type: file
    options:
      path: /etc/grafana/dashboards
