{{/* A StatefulSet's name must leave room for its revision hash. */}}
{{- define "streameval.name" -}}
{{- if and .Release.IsInstall (not (regexMatch `^[a-z][^.]*$` .Release.Name)) -}}
{{- fail (printf "the release's name %q must start with a letter and hold no dot, as it names a Service" .Release.Name) -}}
{{- else if hasSuffix "streameval" .Release.Name -}}
{{ .Release.Name | trunc 52 }}
{{- else -}}
{{ .Release.Name | trunc 41 | trimSuffix "-" }}-streameval
{{- end -}}
{{- end }}

{{- define "streameval.selector" -}}
app.kubernetes.io/name: streameval
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root as `root`, and optionally a `suffix` for the name and more `labels`. */}}
{{- define "streameval.metadata" -}}
name: {{ include "streameval.name" .root }}{{ with .suffix }}-{{ . }}{{ end }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "streameval.selector" .root | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  {{- with .labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{/* Probes and scrapes come from outside the pod: every address, or on request every IPv4 one. */}}
{{- define "streameval.listen" -}}
{{- $given := (.Values.config.http | default dict).listen | toString -}}
{{ if regexMatch `^(0\.0\.0\.0)?:\d+$` $given }}0.0.0.0{{ else }}[::]{{ end }}:19746
{{- end }}

{{/* Replicas that shared a group would overwrite each other's offsets in lag tools. */}}
{{- define "streameval.replicaGroup" -}}
{{- $group := (.Values.config.kafka | default dict).group_id | default "streameval" | toString -}}
{{ $group }}{{ if not (regexMatch `\$\{(POD_NAME|HOSTNAME)\b` $group) }}-${POD_NAME}{{ end }}
{{- end }}

{{- define "streameval.config" -}}
{{- $fixed := dict "state_dir" "/var/lib/streameval/state" "http" (dict "listen" (include "streameval.listen" .)) -}}
{{- $config := mergeOverwrite (deepCopy .Values.config) $fixed -}}
{{- if gt (int .Values.replicas) 1 -}}
{{- $_ := set $config "kafka" (set ($config.kafka | default dict) "group_id" (include "streameval.replicaGroup" .)) -}}
{{- end -}}
{{- if not (or $config.evaluations .Values.configFiles .Values.configMaps) -}}
{{- $topics := dict "predictions" (dict "topic" "predictions") "labels" (dict "topic" "labels") -}}
{{- $_ := set $config "evaluations" (dict "default" $topics) -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}

{{- define "streameval.scheme" -}}
{{ if (.Values.config.http | default dict).tls }}https{{ else }}http{{ end }}
{{- end }}

{{/* Unless the volume itself is read-only, fsGroup changes the group and mode of its files. */}}
{{- define "streameval.historyVolume" -}}
{{- $volume := deepCopy .Values.history.volume -}}
{{- $haveTheField := list "persistentVolumeClaim" "csi" "nfs" "iscsi" "fc" "awsElasticBlockStore" "azureDisk" "azureFile" "cinder" "gcePersistentDisk" "portworxVolume" -}}
{{- range $kind, $source := $volume -}}
{{- if has $kind $haveTheField }}{{ $_ := set $source "readOnly" true }}{{ end -}}
{{- end -}}
{{ set $volume "name" "history" | toJson }}
{{- end }}

{{/* What the service and its imports have in common. */}}
{{- define "streameval.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
{{- if or .Values.secrets.env .Values.secrets.envFrom }}
envFrom:
  {{- range .Values.secrets.envFrom }}
  - secretRef: {name: {{ . | quote }}}
  {{- end }}
  {{- if .Values.secrets.env }}
  - secretRef: {name: {{ include "streameval.name" . }}-env}
  {{- end }}
{{- end }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: state, mountPath: /var/lib/streameval}
  - {name: tmp, mountPath: /tmp}
  - {name: config, mountPath: /etc/streameval, readOnly: true}
  {{- if (.Values.history).volume }}
  - {name: history, mountPath: /history, readOnly: true}
  {{- end }}
  {{- range $index, $secret := .Values.secrets.files }}
  - {name: secret-{{ $index }}, mountPath: /etc/streameval-secrets/{{ $secret }}, readOnly: true}
  {{- end }}
{{- end }}
