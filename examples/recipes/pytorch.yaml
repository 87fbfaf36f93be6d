# Two nodes fit a line together. They save on a schedule and at SIGTERM. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pytorch-code
data:
  train.py: |
    import os
    import signal
    import threading

    import torch
    import torch.distributed as dist

    STEPS, CHECKPOINT = 3000, "/checkpoints/latest.pt"
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    done = 0
    if os.path.exists(CHECKPOINT):
        done, weights = torch.load(CHECKPOINT)
        model.load_state_dict(weights)

    batches = torch.utils.data.DataLoader(torch.randn(64 * (STEPS - done), 1), batch_size=64, num_workers=2)
    for step, x in enumerate(batches, done + 1):
        loss = (model(x) - 3 * x).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}/{STEPS} loss {loss.item():.4f}")

        # The signal reaches the ranks at different moments, so they agree on the step at which to stop.
        stopping = torch.tensor(int(stop.is_set()))
        dist.all_reduce(stopping)
        if (stopping or step % 100 == 0) and dist.get_rank() == 0:
            torch.save((step, model.state_dict()), CHECKPOINT + ".part")
            os.replace(CHECKPOINT + ".part", CHECKPOINT)
            print(f"saved {step}")
        if stopping:
            break
    dist.destroy_process_group()
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pytorch
  annotations:
    jobset-rs/supervise: node
    jobset-rs/profile: LongRun
    jobset-rs/stall-timeout: 10m
    jobset-rs/progress-pattern: 'step (?P<step>\d+)/(?P<total>\d+) loss (?P<loss>\S+)'
    jobset-rs/checkpoint-pattern: 'saved (?P<step>\d+)'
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
              containers:
                - name: main
                  image: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
                  command: [torchrun, /code/train.py]
                  volumeMounts:
                    - {name: code, mountPath: /code}
                    - {name: checkpoints, mountPath: /checkpoints}
              volumes:
                - {name: code, configMap: {name: pytorch-code}}
