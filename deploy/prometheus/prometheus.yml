global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: lingdrift
    authorization:
      credentials_file: /run/secrets/read_key
    # List each replica. They report the same windows, and each its own rates.
    static_configs:
      - targets: ["api:8000"]

  # Each worker's own rates and timings. Compose's DNS gives one address for each.
  - job_name: lingdrift-worker
    dns_sd_configs: [{names: [worker], type: A, port: 9100}]
