{{- $keda := .Values.keda }}
{{- if $keda.enabled }}
{{- $services := include "deputy.services" . | fromYaml }}
{{- range $name, $streams := dict "orchestrator" (list "RUNS" "EXPRESS") "memory" (list "EVENTS") "audit" (list "EVENTS") }}
{{- $scale := get $keda $name }}
{{- $fewest := (get $services $name).replicas }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "deputy.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "deputy.fullname" $ }}-{{ $name }}
  {{- /* Never none: each also answers questions, which make no lag. */}}
  minReplicaCount: {{ max 1 $fewest }}
  maxReplicaCount: {{ max $scale.maxReplicas $fewest }}
  triggers:
    {{- range $streams }}
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ required "keda.natsMonitoringEndpoint is needed for KEDA." $keda.natsMonitoringEndpoint | quote }}
        useHttps: {{ quote $keda.useHttps }}
        account: {{ quote $keda.account }}
        stream: {{ . }}
        consumer: {{ $name }}
        lagThreshold: {{ int $scale.lag | quote }}
    {{- end }}
{{- end }}
{{- end }}
