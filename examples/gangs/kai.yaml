# Four pods that KAI places together, from its queue "team-a".
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: kai
  labels:
    kai.scheduler/queue: team-a
  annotations:
    jobset-rs/gang-scheduler: KAI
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
