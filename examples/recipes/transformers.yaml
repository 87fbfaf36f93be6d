# Hugging Face's Trainer tells the agent its steps by itself, so there is no progress pattern. The JobSet ends Completed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: transformers-code
data:
  train.py: |
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

    model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2))
    texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (256, 16))]
    arguments = TrainingArguments("/tmp/out", max_steps=300, logging_steps=10, use_cpu=True, ddp_backend="gloo")
    Trainer(model=model, args=arguments, train_dataset=texts).train()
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
                  command: [sh, -ec, 'pip install --quiet "transformers>=5.4" accelerate; exec torchrun /code/train.py']
                  volumeMounts:
                    - name: code
                      mountPath: /code
              volumes:
                - name: code
                  configMap:
                    name: transformers-code
