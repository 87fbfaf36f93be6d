# Four nodes sum a tensor. The JobSet ends Completed.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pytorch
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
                  image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
                  command:
                    - sh
                    - -ec
                    - |
                      cat > /tmp/train.py <<'END'
                      import torch, torch.distributed as dist
                      dist.init_process_group("gloo")
                      total = torch.ones(1)
                      dist.all_reduce(total)
                      print(f"rank {dist.get_rank()} counts {total.item():.0f} ranks")
                      END
                      exec torchrun --nnodes=4 --node-rank="$JOB_COMPLETION_INDEX" \
                        --master-addr="$COORDINATOR" --master-port=29500 /tmp/train.py
                  env:
                    - name: COORDINATOR
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/coordinator']
