{{- define "umpired.labels" -}}
app.kubernetes.io/name: umpired
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "umpired.selector" -}}
{{ include "umpired.labels" .root }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{/* A Deployment under the restricted profile. Takes root, name, own (its values), args, and optionally env, volumes, mounts, listens, scaled, alone. */}}
{{- define "umpired.deployment" -}}
{{- $values := .root.Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .root.Release.Name }}-{{ .name }}
  labels: {{- include "umpired.selector" . | nindent 4 }}
spec:
  {{- if .alone }}
  replicas: 1
  strategy: { type: Recreate }
  {{- else if not .scaled }}
  replicas: {{ .own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "umpired.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "umpired.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $values.config }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause container then reaps what a killed test run leaves.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ if .alone }}60{{ else }}{{ add $values.deadlineSeconds 60 }}{{ end }}
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      {{- range $key, $value := pick .own "runtimeClassName" "nodeSelector" "tolerations" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: umpired
          image: {{ get $values.images (.own.image | default "small") | quote }}
          args: {{ concat (list "--config" "/etc/umpired/umpired.toml") .args | toJson }}
          resources: {{ toJson .own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env:
            - { name: UMPIRED_STORE__URL, valueFrom: { secretKeyRef: {{ toJson $values.store.secret }} } }
            - { name: UMPIRED_LOG__FORMAT, value: json }
          {{- if .listens }}
            - { name: UMPIRED_BROKER__URL, valueFrom: { secretKeyRef: {{ toJson $values.broker.secret }} } }
            - { name: UMPIRED_BROKER__PREFIX, value: {{ quote $values.broker.prefix }} }
            - { name: UMPIRED_LIMITS__DEADLINE, value: "{{ $values.deadlineSeconds }}s" }
            - { name: UMPIRED_HTTP__LISTEN, value: "0.0.0.0:8080" }
            - { name: HF_HOME, value: /models }
            {{- range concat (.env | default list) $values.env }}
            - {{ toJson . }}
            {{- end }}
          ports: [{ name: {{ .listens }}, containerPort: 8080 }]
          readinessProbe: { httpGet: { path: /readyz, port: 8080 }, periodSeconds: 5, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /healthz, port: 8080 }, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6 }
          {{- end }}
          volumeMounts:
            - { name: config, mountPath: /etc/umpired }
            - { name: home, mountPath: /home/umpired }
            - { name: scratch, mountPath: /tmp }
            - { name: models, mountPath: /models }
            {{- range concat (.mounts | default list) (.own.volumeMounts | default list) }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ .root.Release.Name }} } }
        - { name: home, emptyDir: {} }
        - { name: scratch, emptyDir: {} }
        {{- if and .listens $values.modelCache.claim }}
        - { name: models, persistentVolumeClaim: { claimName: {{ $values.modelCache.claim }} } }
        {{- else }}
        - { name: models, emptyDir: {} }
        {{- end }}
        {{- range concat (.volumes | default list) (.own.volumes | default list) }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
