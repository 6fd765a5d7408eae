{{- $operator := .Values.operator }}
{{- if $operator.enabled }}
{{- $this := list . "operator" }}
{{- $name := printf "%s-operator" (include "deputy.fullname" .) }}
{{- $watched := $operator.namespace | default .Release.Namespace }}
{{- $inWatched := merge (dict "namespace" $watched) (include "deputy.metadata" $this | fromYaml) }}
{{- if ne $watched .Release.Namespace }}
{{- $_ := set $inWatched "name" (printf "%s.%s" $name .Release.Namespace) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $inWatched }}
rules:
  {{- $plurals := list }}
  {{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
  {{- $plurals = append $plurals (base $path | trimSuffix ".yaml") }}
  {{- end }}
  - apiGroups: [deputy.internal]
    resources: {{ toJson $plurals }}
    verbs: [list, watch, patch]  # a finalizer is patched on
  - apiGroups: [deputy.internal]
    resources:
      {{- range $plurals }}
      - {{ . }}/status
      {{- end }}
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $inWatched }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $inWatched.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "deputy.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deputy.selector" $this | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick .Values.defaults "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "deputy.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [operator]
          env:
            - {name: DEPUTY_URL, value: "http://{{ include "deputy.fullname" . }}-gateway:{{ .Values.service.port }}"}
            - {name: DEPUTY_KEY_FILE, value: /etc/deputy/operator/key}
            - {name: DEPUTY_LOG_LEVEL, value: info}
            - {name: DEPUTY_OPERATOR_NAMESPACE, value: {{ quote $watched }}}
            - {name: DEPUTY_OPERATOR_ENVIRONMENT, value: {{ quote $operator.environment }}}
            - {name: DEPUTY_OPERATOR_PRIVILEGED, value: {{ quote $operator.privileged }}}
            - {name: DEPUTY_OPERATOR_RESYNC_SECONDS, value: {{ quote $operator.resyncSeconds }}}
            - {name: DEPUTY_OPERATOR_PROBE_URL, value: "http://0.0.0.0:8080/healthz"}
          ports:
            - {name: probe, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: probe}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: probe}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: probe}
            timeoutSeconds: 5
          resources: {{ toJson $operator.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /etc/deputy/operator, readOnly: true}
      volumes:
        - name: key
          secret:
            secretName: {{ quote $operator.keySecret }}
            items: [{key: key, path: key}]
            optional: true  # a key can be made only once Deputy runs
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "deputy.selector" $this | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - {{ toJson .Values.networkPolicy.dns }}
    - {{ toJson $operator.apiServer }}
    - ports: [{port: http}]
      to:
        - podSelector:
            matchLabels:
              {{- include "deputy.selector" (list . "gateway") | nindent 14 }}
{{- end }}
{{- end }}
