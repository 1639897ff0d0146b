global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ratecast
    authorization:
      credentials_file: /run/secrets/api_key
    static_configs:
      - targets: ["replica-1:8000", "replica-2:8000"]
      - targets: ["replica-gpu:8000"]
        labels: {optional: "true"}
