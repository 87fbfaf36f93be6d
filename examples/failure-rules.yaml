# Exit code 42 means a bug that no restart will cure, so the JobSet ends Failed with no restart.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: failure-rules
spec:
  failurePolicy:
    maxRestarts: 10
    rules:
      - name: bug
        action: FailJobSet
        onJobFailureReasons: [PodFailurePolicy]
        onJobFailureMessagePatterns: ['exit code 42\b']
      - name: slow
        action: RestartJobSetAndIgnoreMaxRestarts
        onJobFailureReasons: [DeadlineExceeded]
  replicatedJobs:
    - name: workers
      template:
        spec:
          backoffLimit: 0
          podFailurePolicy:
            rules:
              - action: FailJob
                onExitCodes:
                  operator: In
                  values: [42]
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'exit 42']
