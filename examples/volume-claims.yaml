# Two stages share the claim data-volumes, which outlives the JobSet. It ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: volumes
spec:
  volumeClaimPolicies:
    - retentionPolicy:
        whenDeleted: Retain
      templates:
        - metadata:
            name: data
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests:
                storage: 1Gi
  replicatedJobs:
    - name: writer
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'date > /data/stamp']
                  volumeMounts:
                    - {name: data, mountPath: /data}
    - name: reader
      dependsOn:
        - {name: writer, status: Complete}
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'cat /data/stamp']
                  volumeMounts:
                    - {name: data, mountPath: /data}
