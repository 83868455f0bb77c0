{{- range $name, $group := .Values.workers }}
{{- $pod := dict "root" $ "name" $name "own" $group "listens" "metrics" "scaled" $.Values.keda.enabled "args" (list "worker" "--lanes" (join "," $group.lanes)) }}
---
{{ include "umpired.deployment" $pod }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: {{- include "umpired.selector" $pod | nindent 6 }}
{{- if $.Values.keda.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
spec:
  scaleTargetRef: { name: {{ $.Release.Name }}-{{ $name }} }
  minReplicaCount: {{ $group.replicas }}
  maxReplicaCount: {{ $group.maxReplicas }}
  triggers:
    {{- range $group.lanes }}
    - type: rabbitmq
      authenticationRef: { name: {{ $.Release.Name }} }
      metadata: { protocol: http, mode: QueueLength, queueName: {{ $.Values.broker.prefix }}.tasks.{{ . }}, value: "{{ $group.backlog }}" }
    {{- end }}
{{- end }}
{{- end }}
{{- if .Values.keda.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ .Release.Name }}
spec:
  secretTargetRef:
    - {{ merge (dict "parameter" "host") .Values.keda.management | toJson }}
{{- end }}
