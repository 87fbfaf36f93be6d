# It ends Completed, and five seconds later is deleted with its Jobs and Service.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: short-lived
spec:
  ttlSecondsAfterFinished: 5
  replicatedJobs:
    - name: workers
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'echo done']
