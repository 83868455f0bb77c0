# Build them from deploy/Dockerfile and push them to your registry.
images:
  small: umpired:0.1.0
  toolchains: umpired:0.1.0-toolchains
imagePullSecrets: []

# As the RabbitMQ cluster operator and CloudNativePG name them, for clusters called rabbitmq and postgres.
broker:
  secret: { name: rabbitmq-default-user, key: connection_string }
  prefix: umpired
store:
  secret: { name: postgres-app, key: uri }

# The configuration file, as TOML. Keep secrets out of it.
config: ""
# More variables for workers and the console: OTEL_EXPORTER_OTLP_ENDPOINT, UMPIRED_JUDGE__KEY from a secret.
env: []
# The task deadline. Pods get a minute more than this to drain.
deadlineSeconds: 1200

# One Deployment for each group. `backlog` is how many events KEDA allows a pod before it adds one.
workers:
  quick:
    lanes: [dispatch]
    image: small
    replicas: 2
    maxReplicas: 6
    backlog: 5000
    resources: { requests: { cpu: 250m, memory: 128Mi }, limits: { memory: 1Gi } }
  reading:
    lanes: [grounding, contract]
    image: small
    replicas: 2
    maxReplicas: 20
    backlog: 16
    resources: { requests: { cpu: "1", memory: 1Gi }, limits: { memory: 2Gi } }
  code:
    lanes: [acceptance, bundle]
    image: toolchains
    replicas: 2
    maxReplicas: 40
    backlog: 2
    resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 18Gi } }
    # Also: runtimeClassName, nodeSelector, tolerations, volumes, volumeMounts.

# A ReadWriteMany claim, so that the model is downloaded once. Without one, each pod downloads its own.
modelCache:
  claim: ""

console:
  enabled: false
  # `POST /v1/verify` runs tests only with the toolchains image.
  image: small
  replicas: 1
  token: { name: umpired-http-token, key: token }
  resources: { requests: { cpu: 100m, memory: 256Mi }, limits: { memory: 2Gi } }

sealer:
  enabled: false
  # A secret with the file from `umpired audit keygen`. Only the sealer's pod mounts it.
  key: { name: umpired-audit-key, key: key }
  storageClassName: null
  resources: { requests: { cpu: 100m, memory: 128Mi }, limits: { memory: 1Gi } }

keda:
  enabled: false
  # The management API's URL, with credentials: only over HTTP does KEDA count what workers hold.
  management: { name: umpired-keda, key: host }

# A PodMonitor, alert rules and a Grafana dashboard, for the Prometheus operator.
monitoring:
  enabled: false

networkPolicy:
  enabled: true
  # Who may reach the console and /metrics.
  from:
    - podSelector: {}
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
  # Besides DNS: the broker, the store, OTLP, and HTTPS for git, the model hub and a judge.
  egress:
    - ports: [{ port: 5672 }, { port: 5671 }, { port: 5432 }, { port: 4318 }, { port: 443 }]
