# A run that looks after itself. It ends Completed.
# In the demo, its trainers crash three times first, and the download is not repeated.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: weeks
  annotations:
    jobset-rs/profile: LongRun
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
