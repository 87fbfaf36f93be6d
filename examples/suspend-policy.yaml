# It stays Suspended, with no Job and no Service, until `kubectl jobset resume queued`. It then ends
# Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: queued
  annotations:
    jobset-rs/suspend-policy: DeleteJobs
spec:
  suspend: true
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 4
          completions: 4
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 5']
