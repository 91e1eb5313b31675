# Give the ingress controller room for a 64 kB response header and a 1 GB request body.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: linklet
spec:
  # Custom domains serve only links.
  defaultBackend: &read
    service: { name: linklet-read, port: { name: http } }
  rules:
    - host: s.example.com
      http:
        paths:
          - path: /api
            pathType: Prefix
            backend: &write
              service: { name: linklet-write, port: { name: http } }
          - { path: /app, pathType: Prefix, backend: *write }
          - { path: /rest, pathType: Prefix, backend: *write }
          - { path: /yourls-api.php, pathType: ImplementationSpecific, backend: *write }
          - { path: /, pathType: Exact, backend: *write }
          - { path: /, pathType: Prefix, backend: *read }
