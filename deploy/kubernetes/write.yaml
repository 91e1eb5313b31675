apiVersion: apps/v1
kind: Deployment
metadata:
  name: linklet-write
spec:
  replicas: 1
  selector:
    matchLabels: { app: linklet-write }
  template:
    metadata:
      labels: { app: linklet-write }
    spec:
      containers:
        - name: linklet
          image: linklet
          env:
            - { name: SERVER_ROLE, value: write }
          readinessProbe:
            httpGet: { path: /ready, port: http }
---
apiVersion: v1
kind: Service
metadata:
  name: linklet-write
spec:
  selector: { app: linklet-write }
  ports:
    - { name: http, port: 80, targetPort: http }
