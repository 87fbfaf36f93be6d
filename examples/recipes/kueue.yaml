# Kueue holds the JobSet until its queue has room. It ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: kueued
  labels:
    kueue.x-k8s.io/queue-name: team-queue
  annotations:
    # No Jobs while it waits, and a whole gang after an eviction.
    jobset-rs/suspend-policy: DeleteJobs
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 30']
                  resources:
                    requests:
                      cpu: 1
