# A run that looks after itself. It ends Completed.
# In the demo, its trainers crash three times first, and the download is not repeated.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: weeks
  annotations:
    # A real bug fails the run only after this many attempts.
    jobset-rs/max-restarts: "10"
    # A run that crashes less often than this never fails.
    jobset-rs/healthy-after: 1h
    # After an outage, the accelerators can idle for up to five minutes more.
    jobset-rs/restart-backoff: 5s..5m
    # A start that is only slow is killed too, so allow for the largest image and a new node.
    jobset-rs/ready-timeout: 30m
    # On a node that is only cut off, the old pod may run on beside the new one.
    jobset-rs/force-delete-after: 2m
    # A bug can get a good node blamed. That node is then used last.
    jobset-rs/avoid-failed-nodes: "2"
spec:
  replicatedJobs:
    - name: download
      template:
        metadata:
          annotations:
            # What it fetched must outlast its pod.
            jobset-rs/on-restart: KeepSucceeded
            # A wrong address fails the run early.
            jobset-rs/max-restarts: "2"
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sleep, "2"]
    - name: trainers
      replicas: 2
      dependsOn:
        - name: download
          status: Complete
      template:
        spec:
          parallelism: 2
          completions: 2
          # The first failed pod restarts the run.
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sleep, "10"]
