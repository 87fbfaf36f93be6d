# The agent's image is the value of a variable, where Kustomize would not look for one.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
