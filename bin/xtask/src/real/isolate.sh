#!/bin/sh
# Runs inside new mount, network and process namespaces, and makes the network that joins the nodes.
mount --make-rprivate /
ip link set lo up
ip link add lan address 02:00:00:00:00:fe type bridge
ip address add 10.244.0.1/24 dev lan
ip link set lan up
sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.lan.send_redirects=0
# The API server listens on its Service's own address, so no kube-proxy is needed.
ip address add 10.96.0.1/32 dev lo

unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
# This shell stays as the first process, which reaps orphans.
"$@" &
wait $!
