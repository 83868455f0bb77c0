apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  umpired.toml: {{ quote .Values.config }}
