# A runtime for the whole cluster, and a run that uses it: `cargo xtask demo --trainjob`.
apiVersion: trainer.example.com/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: fine-tuning
spec:
  datasetInitializer: &fetch
    spec:
      template:
        spec:
          containers:
            - name: fetch
              image: busybox:1.37
              command: [sh, -c, 'echo "fetching $STORAGE_URI"']
  modelInitializer: *fetch
  trainer:
    spec:
      template:
        spec:
          containers:
            - name: train
              image: busybox:1.37
              command: [sh, -c, 'echo "training on node $JOB_COMPLETION_INDEX"']
---
apiVersion: trainer.example.com/v1alpha1
kind: TrainJob
metadata:
  name: tune
spec:
  runtimeRef:
    name: fine-tuning
  numNodes: 4
  datasetUri: s3://example/dataset
  modelUri: s3://example/model
