# The image that you built from deploy/Dockerfile. It is required.
image: ""
imagePullSecrets: []

# A Secret whose keys become variables: FRAMELOCK_FLEET, and any of AWS_* and FRAMELOCK_WEBHOOK_SECRET.
settingsSecret: framelock
# A Secret that has the file from `keygen` under the key relay.key.
keySecret: framelock-key
# Further variables, such as FRAMELOCK_ARCHIVE, FRAMELOCK_REGION and FRAMELOCK_MAX_ROOMS.
env: {}

# Each relay takes this UDP port on its node. Open it to players in the nodes' firewall.
port: 7777
advertise:
  # The host that players dial. It may use $(NODE_NAME) and $(NODE_IP), as in
  # $(NODE_NAME).relays.example.com. If it is empty, the node's external IPv4 address is looked up.
  host: ""
  # For that lookup: an image with kubectl and a shell.
  lookupImage: alpine/kubectl:1.34.1
  # The URL at which browsers reach one pod, with the same variables. It needs a TLS proxy beside
  # each relay: add that to extraContainers, with a hostPort. Without it, browsers cannot play.
  websocket: ""
extraContainers: []
extraVolumes: []

# A load balancer for the first address that players are given. Any relay sends them on.
entry:
  enabled: false
  annotations: {}

# A relay moves 40 matches a second.
drainSeconds: 90

# Used only without autoscaling.
replicas: 3
autoscaling:
  enabled: true
  minReplicas: 3
  maxReplicas: 20
  # Of the CPU request. Leave room for the matches of a relay that dies.
  cpuPercent: 50

# A CPU limit would make frames late, so there is none.
workers: 2
resources:
  requests: {cpu: 2, memory: 512Mi}
  limits: {memory: 2Gi}

serviceAccountAnnotations: {}
nodeSelector: {}
tolerations: []
