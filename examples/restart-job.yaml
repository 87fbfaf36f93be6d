# The evaluator fails once and is made again alone, while the trainer goes on. The JobSet ends
# Completed. Needs the feature gate RestartJob.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: restart-job
spec:
  failurePolicy:
    maxRestarts: 3
    rules:
      - name: alone
        action: RestartJob
        targetReplicatedJobs: [evaluator]
  replicatedJobs:
    - name: trainer
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 20']
    - name: evaluator
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, '[ "$ATTEMPT" -gt 0 ]']
                  env:
                    - name: ATTEMPT
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/job-restart-attempt']
