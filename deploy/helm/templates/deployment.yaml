apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "framelock.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # One at a time, since a new pod needs its node's port. It adopts nothing in its first 3 s.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "framelock.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "framelock.labels" . | nindent 8 }}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7780"}
    spec:
      serviceAccountName: {{ include "framelock.name" . }}
      automountServiceAccountToken: {{ empty .Values.advertise.host }}
      # They would look like the relay's own variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "framelock.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      initContainers:
      {{- /* As sidecars they stop only after the relay has drained. */}}
      {{- range .Values.extraContainers }}
        - {{ merge (dict "restartPolicy" "Always") . | toJson }}
      {{- end }}
      {{- if empty .Values.advertise.host }}
        - name: address
          image: {{ .Values.advertise.lookupImage | quote }}
          securityContext:
            {{- include "framelock.securityContext" . | nindent 12 }}
          env:
            {{- include "framelock.podVariables" . | nindent 12 }}
          command: [sh, -ec]
          args:
            - |
              all=`kubectl get node "$NODE_NAME" --output 'jsonpath={.status.addresses[?(@.type=="ExternalIP")].address}'`
              for host in $all; do
                case $host in *.*) echo "advertise = '$host:{{ .Values.port }}'" >/data/address.toml && exit ;; esac
              done
              echo "the node has no external IPv4 address; set advertise.host" >&2 && exit 1
          volumeMounts: [{name: data, mountPath: /data}]
      {{- end }}
      containers:
        - name: relay
          image: {{ required "set image to the one that you built from deploy/Dockerfile" .Values.image | quote }}
          args:
            - serve
            - --listen=0.0.0.0:{{ .Values.port }}
            - --http=0.0.0.0:7780
            - --data=/data
            - --key=/key/relay.key
            - --workers={{ .Values.workers }}
            - --drain-timeout={{ .Values.drainSeconds }}
            - --log-format=json
            - --advertise-http=http://$(POD_IP):7780
            {{- with .Values.advertise.host }}
            - {{ printf "--advertise=%s:%v" . $.Values.port | quote }}
            {{- else }}
            - --config=/data/address.toml
            {{- end }}
            - {{ .Values.advertise.websocket | default "none" | printf "--advertise-websocket=%s" | quote }}
          envFrom: [{secretRef: {name: {{ .Values.settingsSecret | quote }}}}]
          env:
            {{- include "framelock.podVariables" . | nindent 12 }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name | quote }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
          ports:
            - {name: play, protocol: UDP, containerPort: {{ .Values.port }}, hostPort: {{ .Values.port }}}
            - {name: http, containerPort: 7780}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 120}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 3}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 2}
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "framelock.securityContext" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: key, mountPath: /key, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: key, secret: {secretName: {{ .Values.keySecret | quote }}, defaultMode: 0440}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
