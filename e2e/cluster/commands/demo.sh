# shellcheck shell=bash
# demo
#   Starts a cluster, runs a pod beside a batch job, shows a preemption, and cleans up.
require_root
cd "$ROOT" || exit
export BERTH_CLUSTER=$BERTH_CLUSTER-demo
STATE=$CACHE/clusters/$BERTH_CLUSTER

tell() { printf '\n# %s\n' "$*"; }

# Prints a command and then runs it in the cluster.
show() {
  echo "\$ $*"
  inside "$@"
}

queue() { show squeue --format='%.5i %.16j %.9P %.9u %.10T %.8N'; }

# A short job's end is accounted before its start, which has the partition and most else.
job_is() {
  [[ $(inside sacct --noheader --parsable2 -X --jobs "$1" --format State,Partition) == "$2|"?* ]]
}

pod_field() { kube get pod "$1" --output "jsonpath={$2}"; }

placeholder_of() { pod_field "$1" '.metadata.annotations.sunk\.coreweave\.com/slurm-job-id'; }

# submit UID OPTION...: prints the job's id.
submit() {
  "$ROOT/dev" exec --user "$1" sbatch --parsable --chdir /tmp --output /dev/null "${@:2}"
}

trap '"$ROOT/dev" down' EXIT
"$ROOT/dev" up

tell "A batch job trains on two nodes, and Slurm finds a place for a pod."
training=$(submit 2001 --job-name training --nodes 2 --cpus-per-task 4 --wrap 'sleep 600')
await "the batch job to start" job_is "$training" RUNNING
show kubectl apply --filename examples/pod.yaml
quietly kube wait --for 'jsonpath={.spec.nodeName}' --timeout "${PATIENCE}s" pod/hello
queue
quietly kube wait --for 'jsonpath={.status.phase}=Succeeded' --timeout "${PATIENCE}s" pod/hello
show kubectl logs hello

tell "Slurm preempts a pod as it does any job, and holds the node until the pod has stopped."
show kubectl apply --filename examples/preemptible.yaml
quietly kube wait --for condition=Ready --timeout "${PATIENCE}s" pod/preemptible
victim=$(placeholder_of preemptible)
queue
tell "An urgent job in partition high wants the pod's whole node."
urgent=$(submit 2002 --job-name urgent --partition high --exclusive \
  --nodelist "$(pod_field preemptible .spec.nodeName)" --wrap true)
show kubectl logs --follow preemptible
await "the urgent job to end" job_is "$urgent" COMPLETED
await "the preemption to be accounted" job_is "$victim" PREEMPTED
show kubectl get events --field-selector involvedObject.name=preemptible \
  --output custom-columns=REASON:.reason,MESSAGE:.message

tell "Pods and batch jobs share Slurm's accounting."
show sacct --allusers -X --format=JobID%5,JobName%20,Partition,Account,AllocCPUS,ReqMem,State,NodeList%8,Start,End

tell "That was the demo. To try Berth yourself: ./dev up, then ./dev exec kubectl ..."
