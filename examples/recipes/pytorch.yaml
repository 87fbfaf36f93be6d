# Two nodes fit a line together. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pytorch-code
data:
  train.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for step in range(1, 101):
        x = torch.randn(64, 1)
        loss = (model(x) - 3 * x).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}/100 loss {loss.item():.4f}")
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
                  image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
                  command: [torchrun, /code/train.py]
                  volumeMounts:
                    - name: code
                      mountPath: /code
              volumes:
                - name: code
                  configMap:
                    name: pytorch-code
