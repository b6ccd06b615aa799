# Admits an ordinary pod inside the API server, and makes of it just what the webhook would. Any pod
# that this is not sure of is left to the webhook. docs/reference/policy.md says which are ordinary, and
# bridge/policy/ordinary_pods.cpp makes the parameters. The words in capitals are filled in as for
# admission.yaml.
apiVersion: v1
kind: List
items:
- apiVersion: POLICY_API
  kind: MutatingAdmissionPolicy
  metadata: {name: berth}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    failurePolicy: Ignore
    reinvocationPolicy: Never # The hook changed.berth.slurm looks after later changes.
    matchConstraints:
      resourceRules: &new-pods [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
      namespaceSelector: &free
        matchExpressions:
        - {key: berth.slurm/profile, operator: DoesNotExist}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
      objectSelector:
        matchExpressions:
        - {key: berth.slurm/profile, operator: DoesNotExist}
        - {key: berth.slurm/checked, operator: DoesNotExist}
    # An owner's annotations can change a pod's limits, and only the webhook can read them.
    matchConditions:
    - name: names-berth-and-has-no-owner
      expression: "object.spec.schedulerName in SCHEDULER_NAMES && !has(object.metadata.ownerReferences)"
    variables:
    - {name: annotations, expression: "object.metadata.?annotations.orValue({})"}
    - {name: ofNamespace, expression: "dyn(namespaceObject.metadata.?annotations.orValue({}))"}
    - {name: main, expression: "object.spec.containers[0]"}
    - {name: requests, expression: "variables.main.resources.?requests.orValue({})"}
    - name: millicpus
      expression: >-
        variables.requests.cpu.endsWith('m') ? int(variables.requests.cpu.replace('m', '')) :
          int(variables.requests.cpu) * 1000
    - {name: pooled, expression: "variables.annotations[?'berth.slurm/pool'].orValue('') == 'true'"}
    - {name: caller, expression: request.userInfo.username}

    - name: hasOrdinarySpec
      expression: >-
        size(object.spec.containers) == 1 && !has(object.spec.initContainers) &&
        !has(object.spec.resources) && !has(object.spec.overhead) &&
        !has(object.spec.resourceClaims) && !has(object.spec.nodeName) &&
        !has(object.spec.priorityClassName) && !has(object.spec.schedulingGroup) &&
        !has(object.spec.workloadRef) && !has(variables.main.resources.limits) &&
        variables.main.name.matches('^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$') &&
        size(variables.requests) == 2 &&
        variables.requests.?cpu.orValue('').matches('^([1-9][0-9]{0,2}|[1-9][0-9]{1,5}m)$') &&
        variables.requests.?memory.orValue('').matches('^[1-9][0-9]{0,3}(Mi|Gi|M|G)$') &&
        (!variables.pooled || variables.millicpus <= int(params.data.poolMillicpus))
    - name: hasOrdinaryMetadata
      expression: >-
        (variables.annotations.filter(key, !(key in ['sunk.coreweave.com/user-id',
          'sunk.coreweave.com/partition', 'sunk.coreweave.com/account', 'sunk.coreweave.com/qos',
          'berth.slurm/pool'])) + object.metadata.?labels.orValue({}).map(key, key)).all(key,
          !key.matches('^(berth.slurm|sunk.coreweave.com|slurmjob.slinky.slurm.net)/') &&
          !params.data.keysOfNote.contains(',' + key + ',') &&
          !params.data.keysOfNote.contains(',' + key.substring(key.indexOf('/') + 1) + ',')) &&
        variables.annotations[?'berth.slurm/pool'].orValue('true') in ['true', 'false'] &&
        [variables.annotations[?'sunk.coreweave.com/account'],
          variables.annotations[?'sunk.coreweave.com/qos'],
          variables.annotations[?'sunk.coreweave.com/partition'],
          variables.ofNamespace[?'berth.slurm/account'],
          variables.ofNamespace[?'berth.slurm/partition']].all(name,
          !name.hasValue() || name.value().matches('^[A-Za-z0-9_.-]{1,64}$')) &&
        params.data.partitions.contains(',' + variables.annotations[?'sunk.coreweave.com/partition']
          .or(variables.ofNamespace[?'berth.slurm/partition']).orValue('') + ',')

    # The closest rule of namespaceUsers that matches, with NAME replaced. No rule makes anyone root.
    - name: usersByRule
      expression: >-
        params.data.namespaceUsers.split('\n').map(line, line.split('=', 2))
        .map(rule, [rule[0].replace('NAME', '*').split('*'), rule])
        .filter(it, size(it[0]) == 1 ? it[0][0] == request.namespace :
          size(request.namespace) > size(it[0][0]) + size(it[0][1]) &&
          request.namespace.startsWith(it[0][0]) && request.namespace.endsWith(it[0][1]))
        .map(it, !it[1][1].contains('NAME') ? it[1][1] :
          [request.namespace.substring(size(it[0][0]), size(request.namespace) - size(it[0][1]))]
          .map(name, it[1][1] == 'NAME' && name.matches('^[a-z]') && name != 'root' ? name : '')[0])
        [?0].orValue('')
    - name: users
      expression: >-
        ('berth.slurm/users' in variables.ofNamespace ? variables.ofNamespace['berth.slurm/users'] :
          variables.usersByRule).split(',').map(entry, entry.trim())
    - name: ranges
      expression: >-
        variables.users.filter(entry, entry.matches('^[1-9][0-9]{0,8}-[1-9][0-9]{0,8}$'))
        .map(entry, entry.split('-').map(uid, int(uid))).filter(range, range[0] < range[1])
    - name: named
      expression: >-
        variables.users.filter(entry, entry.matches('^([a-z_][a-z0-9_.-]{0,31}|[1-9][0-9]{0,8})$'))
    - name: user
      expression: >-
        variables.annotations[?'sunk.coreweave.com/user-id']
        .or(variables.ofNamespace[?'berth.slurm/default-user'])
        .orValue(size(variables.users) == 1 ? variables.users[0] : '')
    - name: hasAllowedUser
      expression: >-
        size(variables.users) <= 1000 && size(variables.users) == size(variables.named) +
          size(variables.ranges) + ('*' in variables.users ? 1 : 0) &&
        [variables.user, variables.ofNamespace[?'berth.slurm/default-user'].orValue('root')].all(user,
          user.matches('^([a-z_][a-z0-9_.-]{0,31}|[1-9][0-9]{0,8})$')) &&
        (variables.user in variables.named ||
          variables.user != 'root' && '*' in variables.users ||
          variables.user.matches('^[0-9]') && variables.ranges.exists(range,
            range[0] <= int(variables.user) && int(variables.user) <= range[1]))

    # A person is told that the default is lowered, which only the webhook can do.
    - name: lowersGrace
      expression: >-
        object.spec.terminationGracePeriodSeconds == 30 && params.data.lowersGrace == 'true' &&
        variables.caller.startsWith('system:serviceaccount:')
    - name: isOrdinary
      expression: >-
        variables.hasOrdinarySpec && variables.hasOrdinaryMetadata && variables.hasAllowedUser &&
        !variables.caller.startsWith(params.data.jobsCallers) &&
        !variables.caller.startsWith('system:node:') && (variables.lowersGrace ||
          object.spec.terminationGracePeriodSeconds <= int(params.data.longestGrace))

    # A job of its own has whole CPUs. One more byte keeps the pod from being Guaranteed.
    - name: roundsUp
      expression: "!variables.pooled && variables.millicpus % 1000 != 0"
    - name: bytes
      expression: "quantity(variables.requests.memory).asInteger() + (variables.roundsUp ? 0 : 1)"
    - name: limits
      expression: >-
        {'cpu': variables.roundsUp ? string(variables.millicpus / 1000 + 1) : string(variables.requests.cpu),
         'memory': variables.bytes % 1099511627776 == 0 ? string(variables.bytes / 1099511627776) + 'Ti' :
           variables.bytes % 1073741824 == 0 ? string(variables.bytes / 1073741824) + 'Gi' :
           variables.bytes % 1048576 == 0 ? string(variables.bytes / 1048576) + 'Mi' :
           variables.bytes % 1024 == 0 ? string(variables.bytes / 1024) + 'Ki' : string(variables.bytes)}
    - name: limitsRecord
      expression: >-
        variables.main.name + ':cpu=' + variables.limits.cpu + ',' +
        variables.main.name + ':memory=' + variables.limits.memory
    - name: tolerated
      expression: >-
        object.spec.?tolerations.orValue([]).map(it, it.?key.orValue('') + ',' +
          it.?operator.orValue('') + ',' + it.?value.orValue('') + ',' + it.?effect.orValue(''))
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.isOrdinary ? [] :
          (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]) +
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          (has(object.spec.tolerations) ? [] : [JSONPatch{op: 'add', path: '/spec/tolerations', value: []}]) +
          (!variables.lowersGrace ? [] : [JSONPatch{op: 'add', path: '/spec/terminationGracePeriodSeconds',
            value: int(params.data.longestGrace)}]) +
          [JSONPatch{op: 'add', path: '/metadata/labels/berth.slurm~1checked', value: 'by-policy'},
           JSONPatch{op: 'add', path: '/metadata/annotations/berth.slurm~1limits', value: variables.limitsRecord},
           JSONPatch{op: 'add', path: '/spec/containers/0/resources/limits', value: variables.limits}] +
          params.data.tolerations.split('\n').filter(line, line != '' && !(line in variables.tolerated))
          .map(line, line.split(',')).map(it, JSONPatch{op: 'add', path: '/spec/tolerations/-',
            value: {'key': it[0], 'operator': it[1], 'value': it[2], 'effect': it[3]}})
- apiVersion: POLICY_API
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: berth}
  spec:
    policyName: berth
    paramRef: {name: INSTANCE-admission, namespace: OWN_NAMESPACE, parameterNotFoundAction: Allow}

# A copy of such a pod comes with the label, and may have been edited. It goes to the webhook.
- apiVersion: POLICY_API
  kind: MutatingAdmissionPolicy
  metadata: {name: berth-copies}
  spec:
    failurePolicy: Ignore
    reinvocationPolicy: Never
    matchConstraints:
      resourceRules: *new-pods
      namespaceSelector: *free
      objectSelector: {matchLabels: {berth.slurm/checked: by-policy}}
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'remove', path: '/metadata/labels/berth.slurm~1checked'}]"
- apiVersion: POLICY_API
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: berth-copies}
  spec: {policyName: berth-copies}
