# Four replicas, of which three are enough. It ends Completed.
# In the demo, one replica is lost and replaced while the others go on, and then the stage grows to six.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: quorum
  annotations:
    jobset-rs/max-restarts: "5"
    jobset-rs/on-scale: InPlace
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
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sleep, "30"]
