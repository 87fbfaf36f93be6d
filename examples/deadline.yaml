# The worker hangs, so after ten seconds the JobSet ends Failed, with the reason DeadlineExceeded.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: deadline
spec:
  activeDeadlineSeconds: 10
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
                  command: [sh, -c, 'sleep 1000000']
