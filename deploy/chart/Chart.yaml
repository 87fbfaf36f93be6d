apiVersion: v2
# Upstream's name, which is part of every object's name and of the Deployment's selector.
name: jobset
description: jobset-rs, a drop-in JobSet controller
type: application
version: 0.1.0
appVersion: rs-0.1.0
# The pod webhooks use matchConditions.
kubeVersion: ">=1.30.0-0"
