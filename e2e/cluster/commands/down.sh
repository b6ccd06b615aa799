# shellcheck shell=bash
# down
#   Stops the cluster, and leaves no process, mount, cgroup or namespace behind.
require_root
tear_down
