# Each notebook server is a Slurm job of the user who logged in. The hub's namespace must allow
# those users, as berth.slurm/users="*" does, and Berth must know their names.
#
# Run against: KubeSpawner 7.1.0, with Kubernetes 1.34 and Slurm 24.11. That was by hand, with no hub
# and with busybox in the notebook's place.
c = get_config()  # noqa: F821

c.JupyterHub.spawner_class = "kubespawner.KubeSpawner"
c.KubeSpawner.scheduler_name = "slurm-scheduler"
c.KubeSpawner.extra_annotations = {
    "sunk.coreweave.com/user-id": "{unescaped_username}",
    "sunk.coreweave.com/timeout": "480",
}
c.KubeSpawner.cpu_guarantee = 1
c.KubeSpawner.mem_guarantee = "2G"
# The pod may have to wait in Slurm's queue.
c.KubeSpawner.start_timeout = 1800
