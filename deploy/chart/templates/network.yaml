{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}
spec:
  podSelector:
    matchLabels: {{- include "umpired.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson .Values.networkPolicy.from }}
      ports: [{ port: 8080 }]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range .Values.networkPolicy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
