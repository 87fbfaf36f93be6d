# A download, then two workers. It ends Completed, after one worker has crashed once.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: first
spec:
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
    - name: download
      template:
        metadata:
          annotations:
            jobset-rs/on-restart: KeepSucceeded
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, "echo downloading; sleep 3"]
    - name: workers
      dependsOn:
        - {name: download, status: Complete}
      template:
        spec:
          parallelism: 2
          completions: 2
          # The first failed pod restarts both workers.
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              terminationGracePeriodSeconds: 2
              containers:
                - name: main
                  image: busybox:1.37
                  env:
                    - name: ATTEMPT
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/restart-attempt']
                  command:
                    - sh
                    - -c
                    - |
                      for step in 1 2 3 4 5 6 7 8; do
                        echo "attempt $ATTEMPT, worker $JOB_COMPLETION_INDEX, step $step"
                        [ "$ATTEMPT/$JOB_COMPLETION_INDEX/$step" = 0/1/4 ] && exit 1
                        sleep 1
                      done
