apiVersion: apps/v1
kind: Deployment
metadata:
  name: steadfit
spec:
  replicas: 2
  selector:
    matchLabels: { app: steadfit }
  template:
    metadata:
      labels: { app: steadfit }
    spec:
      # A running request may take until its deadline of 300 s.
      terminationGracePeriodSeconds: 320
      automountServiceAccountToken: false
      containers:
        - name: steadfit
          image: steadfit:0.1.0 # as you have pushed it
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - name: STEADFIT_API_KEY
              valueFrom:
                secretKeyRef: { name: steadfit, key: api-key }
          resources:
            # The number of workers and their memory budgets follow from these.
            limits: { cpu: "2", memory: 4Gi }
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 2
            failureThreshold: 5 # a worker that is being replaced takes a few seconds
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # until the Service has stopped sending requests here
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: steadfit
spec:
  selector: { app: steadfit }
  ports:
    - { name: http, port: 80, targetPort: http }
