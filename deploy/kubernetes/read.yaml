apiVersion: apps/v1
kind: Deployment
metadata:
  name: linklet-read
spec:
  replicas: 2
  selector:
    matchLabels: { app: linklet-read }
  template:
    metadata:
      labels: { app: linklet-read }
    spec:
      containers:
        - name: linklet
          image: linklet
          env:
            - { name: SERVER_ROLE, value: read }
          # Not /ready: with the database away every node fails it, yet cached links must keep redirecting.
          readinessProbe:
            httpGet: { path: /health, port: http }
---
apiVersion: v1
kind: Service
metadata:
  name: linklet-read
spec:
  selector: { app: linklet-read }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: linklet-read
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: linklet-read }
