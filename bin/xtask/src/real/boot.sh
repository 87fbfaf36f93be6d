#!/bin/sh
# A node's first process, in namespaces of its own. It runs in the folder that stands for the node's disk.
mkdir -p log lib
mount --bind log /var/log
mount --bind lib /var/lib
mount -t tmpfs none /run
mount --make-rshared /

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
touch /run/up
sleep infinity &
wait
