# The agent runs beside an unchanged worker image, and the JobSet ends Completed. Needs the feature
# gate InPlaceRestart, and a cluster with RestartAllContainersOnContainerExits (Kubernetes 1.35 or
# later).
apiVersion: v1
kind: ServiceAccount
metadata:
  name: in-place-sidecar
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: in-place-sidecar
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
  name: in-place-sidecar
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: in-place-sidecar}
subjects:
  - {kind: ServiceAccount, name: in-place-sidecar}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: in-place-sidecar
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
              restartPolicy: Never
              serviceAccountName: in-place-sidecar
              initContainers:
                - name: agent
                  image: jobset-agent:rs-0.2.0
                  restartPolicy: Always
                  restartPolicyRules: &restart-all
                    - action: RestartAllContainers
                      exitCodes: {operator: In, values: [1]}
                  # Holds the worker back until every pod is at the same attempt.
                  startupProbe:
                    httpGet: {path: /barrier-is-down, port: 8081}
                    periodSeconds: 1
                    failureThreshold: 3600
                  env:
                    - name: JOBSET_NAME
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/jobset-name']
                    - name: POD_NAME
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.name
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'sleep 20']
                  restartPolicy: Never
                  restartPolicyRules: *restart-all
