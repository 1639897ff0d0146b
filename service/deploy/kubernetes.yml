# Needs an image in your registry, and a Secret named ratecast. See docs/operations.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ratecast
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector: &pods
    matchLabels: &labels {app: ratecast}
  template:
    metadata:
      labels: *labels
    spec:
      # The Service would otherwise set RATECAST_PORT to a tcp:// address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # the drain, and 25 s for requests under way
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: *pods
      containers:
        - name: ratecast
          image: registry.example.com/ratecast:0.1.0
          env:
            - {name: RATECAST_DRAIN_SECONDS, value: "5"}
          envFrom:
            - secretRef: {name: ratecast}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 5
          resources: # no CPU limit: its throttling would fall on the burst
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: ratecast
spec:
  selector: {app: ratecast}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ratecast
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: ratecast}
