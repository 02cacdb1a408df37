apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "framelock.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
{{- if empty .Values.advertise.host }}
{{- $role := printf "%s-%s" .Release.Namespace (include "framelock.name" .) }}
---
# To look up the node's address.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $role }}}
rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects: [{kind: ServiceAccount, name: {{ include "framelock.name" . }}, namespace: {{ .Release.Namespace | quote }}}]
{{- end }}
