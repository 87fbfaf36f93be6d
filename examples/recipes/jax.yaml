# Four processes find each other and count their devices. The JobSet ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: jax
spec:
  coordinator:
    replicatedJob: node
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
    - name: node
      template:
        spec:
          parallelism: 4
          completions: 4
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: python:3.12-slim
                  command:
                    - sh
                    - -ec
                    - |
                      pip install --quiet jax
                      exec python - <<'END'
                      import os, jax
                      jax.distributed.initialize(
                          os.environ["COORDINATOR"] + ":1234", 4, int(os.environ["JOB_COMPLETION_INDEX"])
                      )
                      print(f"process {jax.process_index()} sees {jax.device_count()} devices")
                      END
                  env:
                    - name: COORDINATOR
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/coordinator']
