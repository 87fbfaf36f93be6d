# A workflow step that creates a JobSet and ends with it. The workflow's ServiceAccount must be
# allowed to create and get JobSets.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: train-
spec:
  entrypoint: train
  templates:
    - name: train
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.phase == Completed, status.succeededJobs > 0
        # Not `status.failedJobs > 0`, which would also fire on a failure that a restart cures.
        failureCondition: status.phase == Failed
        manifest: |
          apiVersion: jobset.x-k8s.io/v1alpha2
          kind: JobSet
          metadata:
            generateName: train-
          spec:
            failurePolicy:
              maxRestarts: 3
            replicatedJobs:
              - name: workers
                replicas: 2
                template:
                  spec:
                    template:
                      spec:
                        containers:
                          - name: main
                            image: busybox:1.37
                            command: [sleep, "10"]
