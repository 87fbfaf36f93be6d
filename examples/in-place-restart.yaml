# The agent wraps the worker. Worker 0 fails once, both containers restart in their pods, and the
# JobSet ends Completed. Needs the feature gate InPlaceRestart.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: in-place
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: in-place
rules:
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: in-place
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: in-place}
subjects:
  - {kind: ServiceAccount, name: in-place}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: in-place
spec:
  failurePolicy:
    maxRestarts: 3
    restartStrategy: InPlaceRestart
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 2147483647
          podReplacementPolicy: Failed
          template:
            spec:
              restartPolicy: OnFailure
              serviceAccountName: in-place
              volumes:
                - {name: scratch, emptyDir: {}}
              containers:
                - name: main
                  image: busybox-with-agent:1.37 # busybox, with /jobset-agent copied from the agent's image
                  command: [/jobset-agent]
                  volumeMounts:
                    - {name: scratch, mountPath: /scratch}
                  env:
                    - name: JOBSET_NAME
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/jobset-name']
                    - name: POD_NAME
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.name
                    - name: WORKER_COMMAND
                      value: |
                        if [ "$JOB_COMPLETION_INDEX" = 0 ] && mkdir /scratch/failed; then sleep 3; exit 1; fi
                        sleep 20
