{{- define "framelock.name" -}}
{{ printf "%s-relay" .Release.Name | trunc 57 | trimSuffix "-" }}
{{- end }}

{{- define "framelock.labels" -}}
app.kubernetes.io/name: framelock-relay
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "framelock.metadata" -}}
name: {{ include "framelock.name" . }}
labels:
  {{- include "framelock.labels" . | nindent 2 }}
{{- end }}

{{- define "framelock.securityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "framelock.podVariables" -}}
- {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
- {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- end }}
