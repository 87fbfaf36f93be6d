# Two processes find each other, and average their gradients. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jax-code
data:
  train.py: |
    import os

    import jax
    from jax.experimental.multihost_utils import process_allgather

    # JAX takes its place in the run only as arguments.
    jax.distributed.initialize(
        coordinator_address=os.environ["JOBSET_LEADER"] + ":1234",
        num_processes=int(os.environ["JOBSET_WORLD_SIZE"]),
        process_id=int(os.environ["JOBSET_RANK"]),
    )
    weight = 0.0
    for step in range(1, 51):
        loss, gradient = jax.value_and_grad(lambda w: (w - 3.0) ** 2)(weight)
        weight -= 0.1 * float(process_allgather(gradient).mean())
        print(f"step {step}/50 loss {loss:.4f}")
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: jax
  annotations:
    jobset-rs/supervise: node
    jobset-rs/profile: LongRun
    jobset-rs/stall-timeout: 10m
    jobset-rs/progress-pattern: 'step (?P<step>\d+)/(?P<total>\d+) loss (?P<loss>\S+)'
spec:
  replicatedJobs:
    - name: node
      replicas: 2
      template:
        spec:
          template:
            spec:
              containers:
                - name: main
                  image: python:3.12-slim
                  command: [sh, -ec, 'pip install --quiet jax; exec python /code/train.py']
                  volumeMounts:
                    - name: code
                      mountPath: /code
              volumes:
                - name: code
                  configMap:
                    name: jax-code
