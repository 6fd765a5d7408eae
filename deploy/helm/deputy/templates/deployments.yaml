{{- range $name, $service := include "deputy.services" . | fromYaml }}
{{- $this := list $ $name }}
{{- $mounted := include "deputy.mounted" $this | fromYaml }}
{{- $isGateway := eq $name "gateway" }}
{{- $confines := and (eq $name "sandbox") (eq $.Values.sandbox.programs "confined") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
spec:
  {{- if not (and $.Values.keda.enabled (hasKey $.Values.keda $name)) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "deputy.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "deputy.selector" $this | fromYaml) $service.podLabels | toYaml | nindent 8 }}
      {{- with $service.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named `deputy` would otherwise set DEPUTY_PORT.
      enableServiceLinks: false
      # A service drains its work, and then its answers.
      terminationGracePeriodSeconds: {{ add $.Values.preStopSeconds (mul 2 $.Values.drainSeconds) 10 }}
      {{- if $confines }}
      hostUsers: false
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick $service "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "deputy.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ include "deputy.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, {{ $name }}]
          env:
            {{- range $variable, $value := mergeOverwrite (include "deputy.settings" $this | fromYaml) $service.env }}
            {{- if not (hasKey $service.secretEnv $variable) }}
            - name: {{ quote $variable }}
              {{- /* Kubernetes expands $(NAME), and Go prints a million as 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | toJson }}
            {{- end }}
            {{- end }}
            {{- range $variable, $source := $service.secretEnv }}
            - name: {{ quote $variable }}
              valueFrom:
                secretKeyRef: {{ merge (deepCopy $source) (dict "name" $.Values.existingSecret) | toJson }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9464}
            {{- if $isGateway }}
            - {name: http, containerPort: 12180}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{- /* Were gateways unready whenever another service is, its outage would take every route with it. */}}
            httpGet: {path: {{ ternary "/readyz?alone" "/readyz" $isGateway | quote }}, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 4
          {{- if and $isGateway $.Values.preStopSeconds }}
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ quote $.Values.preStopSeconds }}]
          {{- end }}
          resources: {{ toJson $service.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            {{- if $confines }}
            # bubblewrap makes namespaces and mounts, and the kernel gives a new /proc only beside an unmasked one.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- range $folder, $_ := $mounted }}
            - {name: {{ $folder }}, mountPath: /etc/deputy/{{ $folder }}, readOnly: true}
            {{- end }}
            {{- range $service.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
        {{- range $folder, $source := $mounted }}
        - name: {{ $folder }}
          secret:
            secretName: {{ quote $source.secret }}
            {{- with $source.key }}
            # A certificate's Secret may hold its private key too.
            items: [{key: {{ . }}, path: {{ . }}}]
            {{- end }}
        {{- end }}
        {{- range $service.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "deputy.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "deputy.selector" $this | nindent 6 }}
{{- end }}
