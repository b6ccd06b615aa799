# shellcheck shell=bash
# Berth has only the rights that the chart gives for its configuration, so a missing one fails a
# test. The scope is always the cluster, since a configuration may name namespaces yet to be made.

# The chart's other templates would refuse the `namespace` and `scope` of the local configuration.
setup_rights() {
  local chart=$STATE/berth/chart
  mkdir -p "$chart/templates"
  cp "$ROOT"/charts/berth/{Chart,values}.yaml "$chart"
  cp "$ROOT"/charts/berth/templates/{_helpers.tpl,_rbac.tpl,rbac.yaml,hold-key.yaml} "$chart/templates"
  quietly kube create namespace berth-system
  grant_rights berth "${BERTH_CONFIG[@]}"
}

# grant_rights HELM_RELEASE SCHEDULER_ARG...: the API server is asked only if the rights change.
grant_rights() {
  local release=$1 granted=$STATE/berth/$1-rights.yaml argument previous="" values=() rights
  for argument in "${@:2}"; do
    if [[ $previous == --config ]]; then
      values+=(--values "$STATE/berth/$release-values-${#values[@]}.yaml")
      { echo scheduler: && config_as_value "$argument"; } >"${values[-1]}"
    fi
    previous=$argument
  done
  # What is wrong with a configuration is for the scheduler to say. It keeps the rights that it had.
  rights=$("$CACHE/bin/helm" template "$release" "$STATE/berth/chart" --namespace berth-system \
    "${values[@]}") || return 0
  [[ ! -f $granted || $(<"$granted") != "$rights" ]] || return 0
  quietly kube apply --server-side --force-conflicts --validate=false --filename - <<<"$rights"
  echo "$rights" >"$granted"
}
