apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
# Point this at the image that you have pushed.
images:
  - name: jobset-controller
    newName: jobset-controller
