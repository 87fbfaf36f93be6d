apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
configurations:
  - image-fields.yaml
# Point these at the images that you have pushed, and at the tag that `cargo xtask image` printed.
images:
  - name: jobset-controller
    newName: jobset-controller
    newTag: rs-0.2.0
  - name: jobset-agent
    newName: jobset-agent
    newTag: rs-0.2.0
