# Each run prints its own number: 0, then 1 after the restart. It ends Completed. Needs the feature
# gate ExecutionAttemptsTracking.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: executions
spec:
  failurePolicy:
    maxRestarts: 1
  replicatedJobs:
    - name: workers
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'echo "execution $EXECUTION"; [ "$EXECUTION" -gt 0 ]']
                  env:
                    - name: EXECUTION
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/execution-attempt']
