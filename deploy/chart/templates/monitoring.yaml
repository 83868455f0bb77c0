{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {{- include "umpired.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
    {{- if .Values.console.enabled }}
    - port: http
      authorization: { credentials: {{ toJson .Values.console.token }} }
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: { grafana_dashboard: "1" }
data:
  umpired.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
