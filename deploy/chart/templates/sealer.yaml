{{- if .Values.sealer.enabled }}
{{- $name := printf "%s-sealer" .Release.Name }}
{{- $args := list "audit" "seal" "--follow" "--key" (printf "/key/%s" .Values.sealer.key.key) "--checkpoint" "/log/checkpoint" }}
{{- $volumes := list (dict "name" "key" "secret" (dict "secretName" .Values.sealer.key.name)) (dict "name" "log" "persistentVolumeClaim" (dict "claimName" $name)) }}
{{- $mounts := list (dict "name" "key" "mountPath" "/key") (dict "name" "log" "mountPath" "/log") }}
{{ include "umpired.deployment" (dict "root" . "name" "sealer" "own" .Values.sealer "alone" true "args" $args "volumes" $volumes "mounts" $mounts) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  annotations:
    # It holds the checkpoint that the log is checked against.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: {{ toJson .Values.sealer.storageClassName }}
  resources: { requests: { storage: 1Gi } }
{{- end }}
