#!/bin/sh
# Runs inside new mount, network and process namespaces, and prepares them for a kubelet.
mount --make-rprivate /
mount --make-rshared /
for folder in /run /var/log /var/lib; do
    mount -t tmpfs none "$folder"
done

# The kubelet would write these host-wide settings unless they already read as it wants.
for folder in vm kernel; do
    mount --bind -o ro "/proc/sys/$folder" "/proc/sys/$folder"
done
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" > "$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
done

ip link set lo up
ip link add cni0 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up
# The API server listens on its Service's own address, so no kube-proxy is needed.
ip address add 10.96.0.1/32 dev lo

unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
exec "$@"
