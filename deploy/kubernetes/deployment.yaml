apiVersion: apps/v1
kind: Deployment
metadata:
  name: standin
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/component: service}
  template:
    metadata:
      labels: {app.kubernetes.io/component: service}
    spec:
      automountServiceAccountToken: false
      # They would set STANDIN_* variables.
      enableServiceLinks: false
      # The pause before stopping, and then the longest request.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: service}
      initContainers:
        # Replicas may do this at once: migrating takes a lock.
        - name: migrate
          image: standin-service
          args: [db, migrate]
          env:
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: standin, key: DATABASE_URL}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
      containers:
        - name: service
          image: standin-service
          args: [serve]
          env:
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {name: standin, key: DATABASE_URL}}
            - name: STANDIN_WRITE_KEY
              valueFrom: {secretKeyRef: {name: standin, key: STANDIN_WRITE_KEY}}
            - name: STANDIN_READ_KEY
              valueFrom: {secretKeyRef: {name: standin, key: STANDIN_READ_KEY}}
            - name: STANDIN_PUBLIC_KEY
              valueFrom: {secretKeyRef: {name: standin, key: STANDIN_PUBLIC_KEY, optional: true}}
          ports:
            - {name: http, containerPort: 8080}
          # The port opens only once the shop is loaded. This allows ten minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep arriving until every node has dropped the pod's address.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            # A new model loads beside the one that is serving.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
