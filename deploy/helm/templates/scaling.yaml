apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "framelock.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "framelock.labels" . | nindent 6 }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "framelock.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "framelock.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: ContainerResource
      containerResource: {container: relay, name: cpu, target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.cpuPercent }}}}
  behavior:
    # The next relay goes only when the last has drained.
    scaleDown:
      policies: [{type: Pods, value: 1, periodSeconds: {{ min 1800 (add .Values.drainSeconds 20) }}}]
{{- end }}
