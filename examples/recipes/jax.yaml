# Two processes find each other, and average their gradients. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jax-code
data:
  train.py: |
    import json
    import os
    import signal
    import sys
    import threading
    import traceback
    from pathlib import Path

    import jax
    import numpy
    from jax.experimental.multihost_utils import process_allgather

    STEPS, CHECKPOINT = 3000, Path("/checkpoints/latest.json")


    def exit_at_once(*error):
        """At an ordinary exit, JAX waits 300 s for the other processes."""
        traceback.print_exception(*error)
        os._exit(1)


    sys.excepthook = exit_at_once
    # JAX takes its place in the run only as arguments.
    jax.distributed.initialize(sys.argv[1], num_processes=int(sys.argv[2]), process_id=int(sys.argv[3]))
    # That call has taken SIGTERM for itself, so this one must come after it.
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    done, weight = json.loads(CHECKPOINT.read_text()) if CHECKPOINT.exists() else (0, 0.0)
    for step in range(done + 1, STEPS + 1):
        loss, gradient = jax.value_and_grad(lambda w: (w - 3.0) ** 2)(weight)
        # The signal reaches the processes at different moments, so they agree on the step at which to stop.
        gradient, stopping = process_allgather(numpy.array([gradient, stop.is_set()])).mean(axis=0)
        weight -= 0.001 * float(gradient)
        print(f"step {step}/{STEPS} loss {loss:.4f}")
        if (stopping or step % 100 == 0) and jax.process_index() == 0:
            CHECKPOINT.with_suffix(".part").write_text(json.dumps([step, weight]))
            CHECKPOINT.with_suffix(".part").replace(CHECKPOINT)
        if stopping:
            break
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
  volumeClaimPolicies:
    - templates:
        - metadata: {name: checkpoints}
          spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
  replicatedJobs:
    - name: node
      replicas: 2
      template:
        spec:
          template:
            spec:
              # This runs once in each pod, and not at each restart. Your own image would have the packages.
              initContainers:
                - name: packages
                  image: python:3.12-slim
                  command: [python, -m, pip, install, --quiet, --user, --break-system-packages, jax==0.10.2]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts: [{name: packages, mountPath: /packages}]
              containers:
                - name: main
                  image: python:3.12-slim
                  command: [python, /code/train.py, "$(JOBSET_LEADER):1234", $(JOBSET_WORLD_SIZE), $(JOBSET_RANK)]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts:
                    - {name: code, mountPath: /code}
                    - {name: checkpoints, mountPath: /checkpoints}
                    - {name: packages, mountPath: /packages}
              volumes:
                - {name: code, configMap: {name: jax-code}}
                - {name: packages, emptyDir: {}}
