# The workers fail on the first attempt, so every Job is made again. The JobSet ends Completed after
# one restart.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: restart
spec:
  failurePolicy:
    maxRestarts: 3
    # No new Job is made until all the old ones are gone. The default, Recreate, does not wait.
    restartStrategy: BlockingRecreate
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 2; [ "$ATTEMPT" -gt 0 ]']
                  env:
                    - name: ATTEMPT
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/restart-attempt']
