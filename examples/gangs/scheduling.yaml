# The same through upstream's field, which also makes a Workload.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: workload
spec:
  scheduling:
    schedulingPolicy:
      gang: {}
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "busybox:1.37", command: [sleep, "30"], resources: {requests: {cpu: 1}}}
