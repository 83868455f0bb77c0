{{- if .Values.console.enabled }}
{{- $token := dict "name" "UMPIRED_HTTP__TOKEN" "valueFrom" (dict "secretKeyRef" .Values.console.token) }}
{{- $pod := dict "root" . "name" "console" "own" .Values.console "listens" "http" "args" (list "serve") "env" (list $token) }}
{{ include "umpired.deployment" $pod }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-console
spec:
  selector: {{- include "umpired.selector" $pod | nindent 4 }}
  ports: [{ name: http, port: 8080 }]
{{- end }}
