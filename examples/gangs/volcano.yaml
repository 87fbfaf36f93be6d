# Four pods that Volcano places together, from its queue "default".
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: volcano
  annotations:
    jobset-rs/gang-scheduler: Volcano
    scheduling.volcano.sh/queue-name: default
spec:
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
