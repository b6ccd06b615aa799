apiVersion: v2
name: berth
description: A Kubernetes scheduler that lets Slurm place pods
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [slurm, scheduler, hpc]
