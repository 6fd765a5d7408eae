{{/* The Secrets that a service mounts, by folder, with the setting that points there. Takes the root and its name. */}}
{{- define "deputy.mounted" -}}
{{- $values := (first .).Values }}
{{- $name := last . }}
{{- with $values.nats.caSecret }}
nats-ca: {secret: {{ quote . }}, variable: DEPUTY_NATS_CA_FILE, key: ca.crt}
{{- end }}
{{- if and $values.mongodb.caSecret (include "deputy.hasDatabase" $name) }}
mongodb-ca: {secret: {{ quote $values.mongodb.caSecret }}, variable: DEPUTY_MONGO_CA_FILE, key: ca.crt}
{{- end }}
{{- if and $values.namedSecrets (has $name (list "orchestrator" "toolrunner")) }}
secrets: {secret: {{ quote $values.namedSecrets }}, variable: DEPUTY_SECRETS_DIR, key: ""}
{{- end }}
{{- end }}

{{- define "deputy.hasDatabase" -}}
{{ if has . (list "toolrunner" "memory" "audit") }}true{{ end }}
{{- end }}

{{/* The settings that follow from the chart's values. Takes the root and a service's name. */}}
{{- define "deputy.settings" -}}
{{- $root := first . }}
{{- $values := $root.Values }}
{{- $name := last . }}
DEPUTY_HOST: 0.0.0.0
DEPUTY_DRAIN_SECONDS: {{ $values.drainSeconds }}
{{- range $folder, $mounted := include "deputy.mounted" . | fromYaml }}
{{ $mounted.variable }}: /etc/deputy/{{ $folder }}/{{ $mounted.key }}
{{- end }}
{{- with $values.tracing.endpoint }}
OTEL_EXPORTER_OTLP_ENDPOINT: {{ quote . }}
{{- end }}
{{- if and (eq $name "gateway") $values.trustedProxies }}
DEPUTY_TRUSTED_PROXIES: {{ join "," $values.trustedProxies | quote }}
{{- end }}
{{- if eq $name "orchestrator" }}
{{- $gateway := printf "http://%s-gateway" (include "deputy.fullname" $root) }}
{{- $namespace := $root.Release.Namespace }}
DEPUTY_OWN_URLS: >-
  {{- range list "" (printf ".%s" $namespace) (printf ".%s.svc" $namespace) (printf ".%s.svc.cluster.local" $namespace) }}
  {{ $gateway }}{{ . }}:{{ $values.service.port }}
  {{- end }}
  {{- if $values.ingress.enabled }}
  https://{{ $values.ingress.host }}
  {{- end }}
{{- end }}
{{- if and (eq $name "sandbox") (eq $values.sandbox.programs "unconfined") }}
DEPUTY_SANDBOX_UNCONFINED: true
{{- end }}
{{- end }}
