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
