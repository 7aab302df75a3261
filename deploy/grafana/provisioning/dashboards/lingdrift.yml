apiVersion: 1
providers:
  - name: lingdrift
    type: file
    options:
      path: /etc/grafana/dashboards
