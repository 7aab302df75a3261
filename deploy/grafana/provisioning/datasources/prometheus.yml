# For the Grafana in docker-compose.yml. With your own, leave this file out and pick yours on the dashboard.
# Grafana overwrites a datasource of the same name and refuses a second default, so this one is neither.
apiVersion: 1
datasources:
  - name: lingdrift
    uid: lingdrift
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      timeInterval: 15s
