# The HTTP API, for the backend.
apiVersion: v1
kind: Service
metadata:
  {{- include "framelock.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "framelock.labels" . | nindent 4 }}
  ports: [{name: http, port: 7780, targetPort: http}]
{{- if .Values.entry.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "framelock.name" . }}-entry
  annotations: {{ toJson .Values.entry.annotations }}
spec:
  type: LoadBalancer
  # So that the limits for an address see the player's.
  externalTrafficPolicy: Local
  selector:
    {{- include "framelock.labels" . | nindent 4 }}
  ports: [{name: play, protocol: UDP, port: {{ .Values.port }}, targetPort: play}]
{{- end }}
