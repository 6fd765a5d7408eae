{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $name, $service := include "deputy.services" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "deputy.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "deputy.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: metrics}]
      from: {{ toJson $policy.metricsFrom }}
    {{- if eq $name "gateway" }}
    - ports: [{port: http}]
      {{- with $policy.gatewayFrom }}
      from:
        - podSelector:
            matchLabels:
              {{- include "deputy.selector" (list $ "operator") | nindent 14 }}
        {{- range . }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
    {{- end }}
  egress:
    - {{ toJson $policy.dns }}
    - {{ toJson $policy.nats }}
    {{- if include "deputy.hasDatabase" $name }}
    - {{ toJson $policy.mongodb }}
    {{- end }}
    {{- if $.Values.tracing.endpoint }}
    - {{ toJson $policy.tracing }}
    {{- end }}
    {{- range $service.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
