apiVersion: v2
# Upstream's name, which is part of every object's name and of the Deployment's selector.
name: jobset
description: jobset-rs, a drop-in JobSet controller
type: application
version: 0.2.0
appVersion: rs-0.2.0
# The pod webhooks use matchConditions.
kubeVersion: ">=1.30.0-0"
