# Hugging Face's Trainer tells the agent its steps by itself, so there is no progress pattern. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: transformers-code
data:
  train.py: |
    import signal
    import threading
    from pathlib import Path

    import torch
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())


    class SaveAtSigterm(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            # The signal reaches the ranks at different moments, so they agree on the step at which to stop.
            stopping = torch.tensor(int(stop.is_set()), device=args.device)
            torch.distributed.all_reduce(stopping)
            if stopping:
                control.should_save = control.should_training_stop = True


    # Without a GPU, Trainer loads its optimizer onto the device "cpu:0", a name that torch.load does not know.
    torch.serialization.register_package(11, lambda _: None, lambda storage, to: storage if to == "cpu:0" else None)

    # Trainer writes this file last, so a folder without it holds a save that was cut short.
    whole = [file.parent for file in Path("/checkpoints").glob("checkpoint-*/trainer_state.json")]
    latest = max(whole, key=lambda folder: int(folder.name.split("-")[1]), default=None)

    model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2))
    texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (256, 16))]
    arguments = TrainingArguments(
        "/checkpoints", max_steps=1000, logging_steps=10, save_steps=100, save_total_limit=2, use_cpu=True, ddp_backend="gloo"
    )
    trainer = Trainer(model=model, args=arguments, train_dataset=texts, callbacks=[SaveAtSigterm()])
    trainer.train(resume_from_checkpoint=latest and str(latest))
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: transformers
  annotations:
    jobset-rs/supervise: node
    jobset-rs/profile: LongRun
    jobset-rs/stall-timeout: 10m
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
                  command: [python, -m, pip, install, --quiet, --user, --break-system-packages, transformers==5.17.0, accelerate==1.13.0]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts: [{name: packages, mountPath: /packages}]
              containers:
                - name: main
                  image: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
                  command: [torchrun, /code/train.py]
                  env: [{name: PYTHONUSERBASE, value: /packages}]
                  volumeMounts:
                    - {name: code, mountPath: /code}
                    - {name: checkpoints, mountPath: /checkpoints}
                    - {name: packages, mountPath: /packages}
              volumes:
                - {name: code, configMap: {name: transformers-code}}
                - {name: packages, emptyDir: {}}
