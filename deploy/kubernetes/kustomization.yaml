# A fleet on your own PostgreSQL and Redis. Set the image and the host below and in ingress.yaml, then:
#   kubectl create secret generic linklet --from-literal=DATABASE_URL=… --from-literal=REDIS_URL=… \
#     --from-literal=ADMIN_API_KEY=…
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [read.yaml, write.yaml, ingress.yaml]
images:
  - name: linklet
    newName: linklet
    newTag: 0.1.0
configMapGenerator:
  - name: linklet
    literals:
      - PUBLIC_BASE_URL=https://s.example.com
      - TRUST_PROXY=uniquelocal
      - METRICS_PORT=9090
patches:
  - path: node.yaml
    target: { kind: Deployment }
