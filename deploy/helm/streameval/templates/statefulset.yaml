{{- $name := include "streameval.name" . }}
{{- $scheme := include "streameval.scheme" . | upper }}
{{- $config := or .Values.configFiles .Values.configMaps | empty | ternary "/etc/streameval/streameval.yaml" "/etc/streameval" }}
{{- /* Evaluations are reloaded, so a change of theirs leaves the pods running. */}}
{{- $checksum := print (omit (include "streameval.config" . | fromYaml) "evaluations" | toJson) (toJson .Values.secrets.env) | sha256sum }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "streameval.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "streameval.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "streameval.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ $checksum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      affinity:
        {{- with .Values.affinity }}{{ toYaml . | nindent 8 }}{{ else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "streameval.selector" . | nindent 20 }}
        {{- end }}
      {{- with (.Values.history).imports }}
      initContainers:
        {{- range $index, $import := . }}
        {{- $args := list "import" "--once" "--config" $config }}
        {{- range $key, $value := omit $import "files" }}
        {{- $args = append $args (printf "--%s=%s" $key $value) }}
        {{- end }}
        - name: import-{{ $index }}
          args: {{ concat $args $import.files | toJson }}
          {{- include "streameval.container" $ | nindent 10 }}
        {{- end }}
      {{- end }}
      containers:
        - name: streameval
          args: [run, --watch, --config, {{ $config }}]
          {{- include "streameval.container" . | nindent 10 }}
          ports:
            - {name: http, containerPort: 19746}
          startupProbe:
            httpGet: {path: "/-/healthy?any", port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: "/-/healthy?any", port: http, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: "/-/ready?any", port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 10
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              {{- range .Values.configMaps }}
              - configMap: {name: {{ . | quote }}, optional: true}
              {{- end }}
        {{- if (.Values.history).volume }}
        - {{ include "streameval.historyVolume" . }}
        {{- end }}
        {{- range $index, $secret := .Values.secrets.files }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ $secret | quote }}}}
        {{- end }}
  volumeClaimTemplates:
    # Kubernetes adds the first two, which Argo CD would then show as a difference.
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "streameval.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  # A Kafka outage makes every replica unready, and must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "streameval.selector" . | nindent 6 }}
{{- end }}
