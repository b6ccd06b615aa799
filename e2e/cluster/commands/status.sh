# shellcheck shell=bash
# status
#   Lists the components that have been started, each with its pid or its exit status.
require_cluster
for file in "$STATE"/run/*.pid; do
  name=$(basename "$file" .pid)
  if find_pid "$name"; then
    printf '%-20s running %s\n' "$name" "$PID"
  else
    printf '%-20s exited %s\n' "$name" "$(cat "${file%.pid}.exit" 2>/dev/null)"
  fi
done
