# While it is Suspended, its requests and limits may be changed. Once resumed, it ends Completed.
# Needs the feature gate MutablePodResourcesForSuspendedJobSets.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: resize
spec:
  suspend: true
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
                  command: [sh, -c, 'sleep 5']
                  resources:
                    requests:
                      cpu: 500m
