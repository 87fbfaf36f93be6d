apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
configurations:
  - image-fields.yaml
# Point these at the images that you have pushed.
images:
  - name: jobset-controller
    newName: jobset-controller
  - name: jobset-agent
    newName: jobset-agent
