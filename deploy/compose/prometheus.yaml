global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: deputy
    dns_sd_configs:  # finds every replica
      - names: [gateway, orchestrator, toolrunner, sandbox, memory, audit]
        type: A
        port: 9464
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: service}
