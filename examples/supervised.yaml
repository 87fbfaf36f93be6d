# A run whose workers are watched, and restarted in their pods. It crashes once, hangs once, and ends Completed.
# The demo plays those faults with a script of its own, and then shuts a node down.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: supervised
  annotations:
    jobset-rs/supervise: trainers
    jobset-rs/max-restarts: "10"
    jobset-rs/on-disruption: Restart
    jobset-rs/progress-pattern: 'step (?P<step>\d+)/(?P<total>\d+) loss (?P<loss>\S+)'
    # A real run needs longer than its slowest evaluation or save, such as 10m.
    jobset-rs/stall-timeout: 8s
spec:
  replicatedJobs:
    - name: trainers
      replicas: 3
      template:
        spec:
          template:
            spec:
              containers:
                - name: main
                  image: busybox:1.37
                  command:
                    - sh
                    - -c
                    - |
                      # Each attempt resumes from a checkpoint, ten steps further on.
                      for step in $(seq $((JOBSET_ATTEMPT * 10 + 1)) 60); do
                        case "attempt $JOBSET_ATTEMPT rank $JOBSET_RANK step $step" in
                          "attempt 0 rank 1 step 16") echo "corrupt sample" >&2; exit 1 ;;
                          "attempt 1 rank "*" step 26") sleep 3600 ;;
                        esac
                        echo "step $step/60 loss 0.$((9000 / (step + 9)))"
                        sleep 0.1
                      done
