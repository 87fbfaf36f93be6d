# Four replicas, of which three are enough. One is lost and replaced while the others go on, and then
# the stage grows to six. It ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: quorum
  annotations:
    jobset-rs/max-restarts: "5"
    jobset-rs/on-scale: InPlace
    # For the demo only: what to scale, once a lost replica is back.
    demo.example.com/scale: trainers=6
spec:
  replicatedJobs:
    - name: trainers
      replicas: 4
      template:
        metadata:
          annotations:
            jobset-rs/min-replicas: "3"
        spec:
          backoffLimit: 0
          template:
            metadata:
              annotations: # For the simulated node only.
                jobset-rs/simulate-run-for: "15"
                jobset-rs/simulate-exit-code: "137"
                jobset-rs/simulate-failing-job: "2"
                jobset-rs/simulate-failing-attempts: "1"
                jobset-rs/simulate-fail-after: "6"
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sleep, "30"]
