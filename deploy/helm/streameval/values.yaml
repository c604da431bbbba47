# streameval's own configuration (docs/configuration.md). The chart sets `http.listen` and
# `state_dir`. With no evaluations anywhere, it joins the topics `predictions` and `labels`.
# Helm reads a bare yes, no, y, n, on or off as true or false: put such label values in quotes.
config:
  kafka:
    bootstrap_servers: kafka:9092

# More files of the configuration, such as one for each team (docs/teams.md). Evaluations are
# reloaded without a restart. By name, as text or keys: --set-file configFiles.risk=risk.yaml
configFiles: {}
# Names of existing ConfigMaps whose keys, which must end in .yaml and differ, are such files.
configMaps: []

history:
  # A volume with files of past events, such as {persistentVolumeClaim: {claimName: exports}}.
  # It is mounted read-only at /history, so the pod's user must be able to read them. Replicas on
  # several nodes need a claim that is ReadOnlyMany or ReadWriteMany.
  volume: {}
  # What each replica imports from it, once, before the service starts. For example:
  # - {evaluation: fraud, files: [scores=/history/scores.parquet], time: sent_at}
  imports: []

# Each replica reads everything and gives the same numbers. Run two for availability.
# With several, each adds its pod's name to `kafka.group_id`.
replicas: 1

# Build it from deploy/Dockerfile, and push it to your own registry.
image:
  repository: streameval
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

secrets:
  # Variables for ${NAME} in `config`, kept in a Secret that the chart makes.
  env: {}
  # Names of existing Secrets whose keys become such variables.
  envFrom: []
  # Names of existing Secrets, each mounted at /etc/streameval-secrets/NAME, for certificates and
  # ${file:PATH}.
  files: []

# These cannot change after the first install: Kubernetes fixes a StatefulSet's claims.
storage:
  size: 10Gi
  className: "" # The cluster's default.

resources:
  requests: {cpu: 500m, memory: 512Mi}

# For the Prometheus Operator. kube-prometheus-stack wants `labels: {release: ITS-RELEASE-NAME}`.
serviceMonitor:
  enabled: false
  labels: {}
  # Further fields of the endpoint, such as basicAuth and tlsConfig.
  endpoint:
    interval: 15s
# The rules cover every deployment that a Prometheus scrapes: enable them in one release only.
prometheusRule:
  enabled: false
  labels: {}
# ConfigMaps for Grafana's sidecar. Likewise in one release only.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

serviceAccountName: "" # An existing one, such as for MSK IAM.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {} # Unset, replicas prefer different nodes.
