{{/* Short enough to take a component's name after it. */}}
{{- define "deputy.fullname" -}}
{{ ternary .Release.Name (printf "%s-deputy" .Release.Name) (contains "deputy" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "deputy.selectorLabels" -}}
app.kubernetes.io/name: deputy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "deputy.labels" -}}
{{ include "deputy.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "deputy.selector" -}}
{{ include "deputy.selectorLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "deputy.metadata" -}}
name: {{ include "deputy.fullname" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "deputy.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "deputy.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Every service's values, over the defaults. */}}
{{- define "deputy.services" -}}
{{- range $name, $own := .Values.services }}
{{ $name }}: {{ mergeOverwrite (deepCopy $.Values.defaults) $own | toJson }}
{{- end }}
{{- end }}
