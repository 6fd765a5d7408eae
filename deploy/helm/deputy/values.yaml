# docs/kubernetes.md explains these. NATS and MongoDB are your own, and their URLs are in the Secret.

image:
  repository: deputy  # built from deploy/Dockerfile and pushed to your registry
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# An existing Secret. A pod is given only the keys that its `secretEnv` names.
existingSecret: deputy
# An existing Secret with a key for each secret that definitions name.
namedSecrets: ""

# Existing Secrets with a private authority's certificate in `ca.crt`. Naming one makes TLS compulsory.
nats:
  caSecret: ""
mongodb:
  caSecret: ""

drainSeconds: 25  # how long a stopping pod waits for the work in hand
preStopSeconds: 5  # how long a stopping gateway goes on taking requests, while routes to it are withdrawn
trustedProxies: []  # the networks of your ingress controller, whose X-Forwarded-For is believed
tracing:
  endpoint: ""  # OTLP over HTTP, such as http://collector.monitoring:4318

sandbox:
  # Scripts, curl and stdio MCP servers: refused, confined or unconfined.
  # `confined` needs user namespaces, and a namespace whose Pod Security level is `privileged`.
  programs: refused

# What each of `services` starts from. Maps are merged, and lists are replaced.
defaults:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "2", memory: 1Gi}
  env: {}
  secretEnv: {}  # VARIABLE: {key: KEY, name: ANOTHER_SECRET, optional: true}
  egress: []  # network policy rules, besides DNS, NATS, MongoDB and traces
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  runtimeClassName: ""
  volumes: []
  volumeMounts: []

services:
  gateway:
    secretEnv:
      DEPUTY_NATS_URL: {key: gateway-nats-url}
  orchestrator:
    env: {}  # AI_PROVIDER, AI_MODEL and the like
    secretEnv:
      DEPUTY_NATS_URL: {key: orchestrator-nats-url}
      AI_API_KEY: {key: ai-api-key, optional: true}
    egress:
      - {}  # models, wherever they are
  toolrunner:
    resources:
      limits: {memory: 2Gi}  # it hashes passwords and reads documents
    secretEnv:
      DEPUTY_NATS_URL: {key: toolrunner-nats-url}
      DEPUTY_MONGO_URL: {key: toolrunner-mongo-url}
      DEPUTY_MASTER_KEY: {key: master-key}
      DEPUTY_PREVIOUS_MASTER_KEY: {key: previous-master-key, optional: true}
      DEPUTY_ROOT_PASSWORD: {key: root-password, optional: true}
    egress:
      - ports: [{port: 443}]  # single sign-on and the approval webhook
  sandbox:
    resources:
      limits: {memory: 4Gi}
    secretEnv:
      DEPUTY_NATS_URL: {key: sandbox-nats-url}
    egress:
      - to:  # the public internet
          - ipBlock:
              cidr: 0.0.0.0/0
              except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
          - ipBlock: {cidr: "2000::/3"}
  memory:
    resources:
      limits: {memory: 2Gi}  # it holds search indexes
    secretEnv:
      DEPUTY_NATS_URL: {key: memory-nats-url}
      DEPUTY_MONGO_URL: {key: memory-mongo-url}
  audit:
    secretEnv:
      DEPUTY_NATS_URL: {key: audit-nats-url}
      DEPUTY_MONGO_URL: {key: audit-mongo-url}

service:
  type: ClusterIP
  port: 12180
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: deputy-tls  # empty for the controller's own certificate
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "7200"  # longer than any run
    nginx.ingress.kubernetes.io/proxy-send-timeout: "7200"
    nginx.ingress.kubernetes.io/proxy-body-size: 32m

networkPolicy:
  enabled: true
  gatewayFrom: []  # peers; empty for anyone
  metricsFrom:
    - namespaceSelector: {}
  # Egress rules. Add `to` to narrow them.
  dns:
    ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  nats:
    ports: [{port: 4222}]
  mongodb:
    ports: [{port: 27017}]
  tracing:
    ports: [{port: 4318}]

keda:
  enabled: false
  natsMonitoringEndpoint: ""  # such as nats-headless.nats.svc.cluster.local:8222
  useHttps: false
  account: $G
  # Each scales from its `replicas`. `lag` is the waiting and unfinished messages for one replica.
  orchestrator: {maxReplicas: 20, lag: 200}
  memory: {maxReplicas: 6, lag: 2000}
  audit: {maxReplicas: 4, lag: 5000}

monitoring:
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}

# docs/operator.md explains these. Whoever may create its resources acts with its key.
operator:
  enabled: false
  keySecret: deputy-operator  # an existing Secret with an API key in `key`
  namespace: ""  # where the resources are; by default, the release's
  environment: ""  # the tenant to define; by default, the key's
  privileged: false  # admit workflows, endpoints, scripts and all else that can run commands or name secrets
  resyncSeconds: 30  # how soon a change made elsewhere is put right
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {cpu: "1", memory: 512Mi}
  apiServer:  # a network policy rule. Add `to` to narrow it.
    ports: [{port: 443}, {port: 6443}]
