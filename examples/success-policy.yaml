# The JobSet ends Completed when the trainer does, and the server that would run for ever is
# stopped.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: success-policy
spec:
  successPolicy:
    operator: All
    targetReplicatedJobs: [trainer]
  replicatedJobs:
    - name: server
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 1000000']
    - name: trainer
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 5']
