{{- /* `make generated` writes files/. They are included, never templated. */}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "streameval.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: streameval
      streameval-release: {{ .Release.Name | quote }}
  endpoints:
    {{- /* honorLabels keeps a tag named service, container or endpoint, which the Operator sets too. */}}
    {{- $usual := dict "scheme" (include "streameval.scheme" .) "honorLabels" true }}
    - {{ mergeOverwrite $usual (.Values.serviceMonitor.endpoint | default dict) (dict "port" "http") | toJson }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "streameval.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yml" | required "the chart lacks files/alerts.yml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $suffix := base $path | trimPrefix "streameval-" | trimSuffix ".json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "streameval.metadata" (dict "root" $ "suffix" $suffix "labels" $.Values.dashboards.labels) | nindent 2 }}
  {{- with $.Values.dashboards.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{- ($.Files.Glob $path).AsConfig | nindent 2 }}
{{- else }}
{{- fail "the chart lacks files/dashboards" }}
{{- end }}
{{- end }}
