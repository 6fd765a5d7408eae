apiVersion: 1
providers:
  - {name: deputy, folder: Deputy, type: file, options: {path: /etc/grafana/deputy}}
