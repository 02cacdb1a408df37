apiVersion: v2
name: framelock
description: A fleet of Framelock relays, one on each of several nodes
version: 0.1.0
kubeVersion: ">=1.30.0-0"
