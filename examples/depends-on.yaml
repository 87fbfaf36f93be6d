# Three stages, each started by the ones before it. The JobSet ends Completed.
#
#   initializer --Complete--> launcher --Ready--> worker (four pods)
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: chain
spec:
  # Each pod answers at <jobset>-<replicatedJob>-<jobIndex>-<podIndex>.<jobset>.
  network:
    enableDNSHostnames: true
  replicatedJobs:
    - name: initializer
      template:
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: initializer
                  image: busybox:1.37
                  command: [sh, -c, "echo fetching the dataset; sleep 3"]

    - name: launcher
      dependsOn:
        - name: initializer
          status: Complete
      template:
        spec:
          completionMode: Indexed
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: launcher
                  image: busybox:1.37
                  # The launcher is Ready, and the workers start, only once it is listening.
                  startupProbe:
                    tcpSocket:
                      port: 8080
                    periodSeconds: 1
                    failureThreshold: 60
                  command:
                    - sh
                    - -ec
                    - |
                      mkdir -p /tmp/www/cgi-bin /tmp/done
                      cat > /tmp/www/cgi-bin/report <<'END'
                      #!/bin/sh
                      case "$QUERY_STRING" in [0-3]) touch "/tmp/done/$QUERY_STRING" ;; esac
                      echo
                      END
                      chmod +x /tmp/www/cgi-bin/report
                      httpd -p 8080 -h /tmp/www
                      until [ "$(ls /tmp/done | wc -l)" = 4 ]; do sleep 1; done
                      echo all four workers have reported
                      sleep 2

    - name: worker
      dependsOn:
        - name: initializer
          status: Complete
        - name: launcher
          status: Ready
      template:
        spec:
          completionMode: Indexed
          parallelism: 4
          completions: 4
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: worker
                  image: busybox:1.37
                  # Each worker greets the next, reports to the launcher, and stays until that ends.
                  command:
                    - sh
                    - -ec
                    - |
                      mkdir -p /tmp/www && hostname > /tmp/www/index.html && httpd -p 8080 -h /tmp/www
                      fetch() { timeout 3 wget -q -O - "http://$1"; }
                      next=$(expr \( "$JOB_COMPLETION_INDEX" + 1 \) % 4 || true)
                      until peer=$(fetch "chain-worker-0-$next.chain:8080"); do sleep 1; done
                      echo "reached $peer"
                      report="chain-launcher-0-0.chain:8080/cgi-bin/report?$JOB_COMPLETION_INDEX"
                      until fetch "$report"; do sleep 1; done
                      while fetch "$report" 2> /dev/null; do sleep 1; done
