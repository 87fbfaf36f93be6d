# accelerate takes its place in the run only as flags. The JobSet ends Completed.
# With GPUs, write --multi_gpu in place of --cpu, and give --num_processes the number of GPUs in all pods together.
apiVersion: v1
kind: ConfigMap
metadata:
  name: accelerate-code
data:
  train.py: |
    import os
    import signal
    import threading

    import torch
    from accelerate import Accelerator

    STEPS, CHECKPOINT = 3000, "/checkpoints/latest.pt"
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    accelerator = Accelerator()
    line, done = torch.nn.Linear(1, 1), 0
    if os.path.exists(CHECKPOINT):
        done, weights = torch.load(CHECKPOINT, map_location="cpu")
        line.load_state_dict(weights)
    model, optimizer = accelerator.prepare(line, torch.optim.SGD(line.parameters(), lr=0.001))

    for step in range(done + 1, STEPS + 1):
        x = torch.randn(64, 1, device=accelerator.device)
        loss = (model(x) - 3 * x).square().mean()
        optimizer.zero_grad()
        accelerator.backward(loss)
        optimizer.step()
        accelerator.print(f"step {step}/{STEPS} loss {loss.item():.4f}")

        # The signal reaches the ranks at different moments, so they agree on the step at which to stop.
        if stop.is_set():
            accelerator.set_trigger()
        stopping = accelerator.check_trigger()
        if (stopping or step % 100 == 0) and accelerator.is_main_process:
            torch.save((step, line.state_dict()), CHECKPOINT + ".part")
            os.replace(CHECKPOINT + ".part", CHECKPOINT)
        if stopping:
            break
    accelerator.end_training()
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: accelerate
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
                  image: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
                  command: [python, -m, pip, install, --quiet, --user, --break-system-packages, accelerate==1.13.0]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts: [{name: packages, mountPath: /packages}]
              containers:
                - name: main
                  image: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
                  command: [python, -m, accelerate.commands.launch]
                  args:
                    - --cpu
                    - --num_processes=$(WORLD_SIZE)
                    - --num_machines=$(WORLD_SIZE)
                    - --machine_rank=$(NODE_RANK)
                    - --main_process_ip=$(MASTER_ADDR)
                    - --main_process_port=$(MASTER_PORT)
                    - /code/train.py
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts:
                    - {name: code, mountPath: /code}
                    - {name: checkpoints, mountPath: /checkpoints}
                    - {name: packages, mountPath: /packages}
              volumes:
                - {name: code, configMap: {name: accelerate-code}}
                - {name: packages, emptyDir: {}}
