# Each of the three Jobs gets a rack to itself, with both its pods in it. The JobSet ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: exclusive
  annotations:
    # Any node label, such as a node pool's.
    alpha.jobset.sigs.k8s.io/exclusive-topology: example.com/rack
spec:
  replicatedJobs:
    - name: workers
      replicas: 3
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 10']
