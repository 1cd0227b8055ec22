apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [edge-deployment.yaml, loader-deployment.yaml, service.yaml]
configMapGenerator:
  - {name: hotpath-edge, files: [edge.yaml]}
  - {name: hotpath-loader, files: [loader.yaml]}
images:
  # Set these to the image that you built and pushed.
  - {name: hotpath, newName: hotpath, newTag: dev}
