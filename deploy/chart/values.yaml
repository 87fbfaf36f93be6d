nameOverride: ""
fullnameOverride: ""
commonLabels: {}
kubernetesClusterDomain: cluster.local
# Use the names and selectors of upstream's manifests.yaml, rather than those of its chart.
kustomizeLayout: false
# Leave the controller's ConfigMap to the administrator. The chart then writes none, and leaderElection,
# clientConnection and featureGates below do not reach the controller.
externalConfiguration: false

image:
  # No image is published. Build one with `cargo xtask image --push`, and name it here.
  repository: jobset-controller
  # The tag that `cargo xtask image` printed, which is new for each build. Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

agent:
  # The image from which supervised pods get the agent. Empty means jobset-agent, from beside the controller's image.
  image: ""
  # Keeps that image on every node, with image.pullSecrets, so that other namespaces need no Secret for it.
  keepOnNodes: false

nodeHealth:
  # Whether the marks of the usual health agents make a node unhealthy.
  defaultRules: true
  # More marks, such as [condition:GpuBroken=True, taint:example.com/retiring].
  rules: []

controller:
  replicas: 2
  # Whether a failed worker's last lines, and a supervised run's metrics, are copied into its JobSet's status.
  copyWorkerOutput: true
  # The longest jobset-rs/checkpoint-wait that a JobSet may ask for. With 0s it is forbidden, and the controller gets no
  # permission for PodDisruptionBudgets.
  maxCheckpointWait: 1h
  # How many unfinished JobSets may have metrics of their own.
  maxJobSetsWithSeries: 1000
  # With a list, it runs only these namespaces' JobSets, and gets Roles in them and no ClusterRole.
  namespaces: []
  leaderElection:
    enable: true
  clientConnection:
    qps: 500
    burst: 500
  # Such as {RestartJob: true}.
  featureGates: {}
  # Options for JobSets that do not set them, such as {jobset-rs/ready-timeout: 20m}.
  defaultAnnotations: {}
  # Such as [--zap-log-level=debug].
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 64Mi
    limits:
      memory: 1Gi
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  podDisruptionBudget:
    enabled: true
    # With neither set, one replica may be down at a time. maxUnavailable wins over minAvailable.
    minAvailable: null
    maxUnavailable: null
  # On the Deployment.
  annotations: {}
  podAnnotations: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  # Empty prefers a different node for each replica.
  affinity: {}
  tolerations: []
  priorityClassName: ""
  hostNetwork: false

gangs:
  # Whose PodGroups the controller may make: any of Volcano, Coscheduling, KAI and Native.
  schedulers: []
  # One of those, for every JobSet that names none. It need not be listed above.
  default: ""

certManager:
  # With false, the controller makes and renews its own certificate.
  enable: false
  # Empty means a self-signed Issuer, which the chart creates.
  issuerRef: {}

prometheus:
  # Creates a ServiceMonitor, and lets Prometheus find and read the endpoint.
  enable: false
  # Creates a PrometheusRule.
  alerts: false
  # After this many seconds of work with no checkpoint, the alert JobSetNotSaving fires.
  unsavedSeconds: 10800
  # Creates a ConfigMap with a dashboard, labelled for Grafana's sidecar.
  dashboard: false
  prometheusNamespace: monitoring
  # Accepted, and has no effect: the endpoint checks a token, not a client certificate.
  prometheusClientCertSecretName: ""
