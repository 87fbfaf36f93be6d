# It stays Running until `kubectl jobset terminate endless --reason "wrong dataset"`. It then ends
# Failed, with the reason Terminated.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: endless
spec:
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
