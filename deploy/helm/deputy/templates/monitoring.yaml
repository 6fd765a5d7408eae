{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "deputy.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "deputy.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "deputy.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitoring.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "deputy.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: service
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "deputy.metadata" (list . "alerts") | nindent 2 }}
    {{- with $monitoring.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "deputy.metadata" (list . "dashboards") | nindent 2 }}
    {{- with $monitoring.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{- /* Grafana's sidecar puts every chart's files in one folder. */}}
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  deputy-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
