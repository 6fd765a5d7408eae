{{- $this := list . "gateway" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "deputy.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- if .Values.ingress.enabled }}
{{- $host := required "ingress.host is needed for an Ingress." .Values.ingress.host }}
{{- if not .Values.trustedProxies }}
{{- fail "trustedProxies is needed for an Ingress: without it, all clients share the controller's address and its limits." }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "deputy.fullname" . }}-gateway
                port: {name: http}
{{- end }}
