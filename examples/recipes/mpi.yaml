# The launcher starts once sshd answers on both nodes, and the JobSet ends Completed with it.
# my-mpi-image stands for your own, with Open MPI, sshd and a key that it trusts.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: mpi
spec:
  successPolicy:
    operator: All
    targetReplicatedJobs: [launcher]
  replicatedJobs:
    - name: node
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: my-mpi-image:1
                  command: [sh, -c, 'mkdir -p /run/sshd; exec /usr/sbin/sshd -D -e']
                  readinessProbe:
                    tcpSocket: {port: 22}
    - name: launcher
      dependsOn:
        - {name: node, status: Ready}
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: my-mpi-image:1
                  command:
                    - sh
                    - -ec
                    - |
                      export OMPI_MCA_orte_keep_fqdn_hostnames=true
                      exec mpirun --allow-run-as-root --host mpi-node-0-0.mpi,mpi-node-0-1.mpi hostname
