# Lightning starts its own processes, and must be told how many nodes there are. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lightning-code
data:
  train.py: |
    import os
    import signal
    import sys
    import threading

    import lightning
    import torch

    STEPS, CHECKPOINT = 2000, "/checkpoints/latest.ckpt"
    stop = threading.Event()


    class Line(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.line = torch.nn.Linear(1, 1)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.001)

        def training_step(self, x):
            return (self.line(x) - 3 * x).square().mean()

        def on_train_start(self):
            # Lightning's own handler ends the run without a save.
            signal.signal(signal.SIGTERM, lambda *_: stop.set())

        def on_train_batch_end(self, outputs, *_):
            self.print(f"step {self.global_step}/{STEPS} loss {outputs['loss']:.4f}")
            # The signal reaches the ranks at different moments, so they agree on the step at which to stop.
            self.trainer.should_stop = self.trainer.strategy.reduce_boolean_decision(stop.is_set(), all=False)
            if self.trainer.should_stop or self.global_step % 100 == 0:
                self.trainer.save_checkpoint(CHECKPOINT + ".part")
                if self.trainer.is_global_zero:
                    os.replace(CHECKPOINT + ".part", CHECKPOINT)


    trainer = lightning.Trainer(
        num_nodes=int(sys.argv[1]), strategy="ddp", max_steps=STEPS, logger=False, enable_checkpointing=False, enable_progress_bar=False
    )
    batches = torch.utils.data.DataLoader(torch.randn(64_000, 1), batch_size=64)
    trainer.fit(Line(), batches, ckpt_path=CHECKPOINT if os.path.exists(CHECKPOINT) else None)
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: lightning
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
                  command: [python, -m, pip, install, --quiet, --user, --break-system-packages, lightning==2.6.6]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts: [{name: packages, mountPath: /packages}]
              containers:
                - name: main
                  image: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
                  command: [python, /code/train.py, $(WORLD_SIZE)]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts:
                    - {name: code, mountPath: /code}
                    - {name: checkpoints, mountPath: /checkpoints}
                    - {name: packages, mountPath: /packages}
              volumes:
                - {name: code, configMap: {name: lightning-code}}
                - {name: packages, emptyDir: {}}
