apiVersion: v2
name: umpired
description: The verification layer for event-driven agent platforms
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
