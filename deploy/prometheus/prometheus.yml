global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: streamfilter
    static_configs:
      - targets: ["trainer:8000", "monitor:8000", "deliver:8000", "serve:8000"]
    # A name has one address for each running container, so these may be many or none.
    dns_sd_configs:
      - {names: [filter, ingest], type: A, port: 8000}
