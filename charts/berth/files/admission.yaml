# How Berth registers with the API server. docs/reference/policy.md says why each hook fails open or closed.
# templates/admission.yaml and the local cluster each fill in the words in capitals.
apiVersion: v1
kind: List
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: berth}
  webhooks:
  # Pods that name Berth. The scheduler applies the same policy, so an outage lets them in.
  - name: pods.berth.slurm
    <<: &common {admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 10}
    reinvocationPolicy: IfNeeded
    failurePolicy: Ignore
    clientConfig: &mutate {url: "WEBHOOK_URL/mutate", caBundle: &ca CA_BUNDLE}
    rules: &new-pods [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    namespaceSelector: &free
      matchExpressions:
      - {key: berth.slurm/profile, operator: DoesNotExist}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
    objectSelector: # See ordinary-pods.yaml.
      matchExpressions: [{key: berth.slurm/checked, operator: NotIn, values: [by-policy]}]
    matchConditions:
    - &names-berth {name: names-berth, expression: "object.spec.schedulerName in SCHEDULER_NAMES"}
  # Pods that rely on a profile to reach Berth. Unchanged, they would go to another scheduler.
  - name: profile.berth.slurm
    <<: *common
    reinvocationPolicy: IfNeeded
    failurePolicy: Fail
    clientConfig: *mutate
    rules: *new-pods
    namespaceSelector: *free
    objectSelector:
      matchExpressions: [{key: berth.slurm/profile, operator: Exists}]
    matchConditions:
    - {name: names-another, expression: "!(object.spec.schedulerName in SCHEDULER_NAMES)"}
    - &no-node-agent
      name: no-daemonset-or-static-pod
      expression: >-
        !request.userInfo.username.startsWith('system:node:') &&
        !(request.userInfo.username in ['system:kube-controller-manager',
            'system:serviceaccount:kube-system:daemon-set-controller'] &&
          object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'DaemonSet'))
  - name: imposed.berth.slurm
    <<: *common
    reinvocationPolicy: IfNeeded
    failurePolicy: Fail
    clientConfig: {url: "WEBHOOK_URL/mutate/imposed", caBundle: *ca}
    rules: *new-pods
    namespaceSelector: &imposed
      matchExpressions:
      - {key: berth.slurm/profile, operator: Exists}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, OWN_NAMESPACE]}
    matchConditions: [*no-node-agent]
  # A Job's pods are made by its controller, so only this call sees whose Slurm job they follow.
  - name: jobs.berth.slurm
    <<: *common
    failurePolicy: Fail
    clientConfig: *mutate
    rules: [{apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}]
    namespaceSelector:
      matchExpressions: [{key: berth.slurm/issuer, operator: Exists}]
  # A controller that applies its template again has a profile's pins put back, and is not refused.
  - name: pins.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *mutate
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]
    objectSelector:
      matchExpressions: [{key: berth.slurm/profile, operator: Exists}]
    matchConditions:
    - &edited
      name: metadata-edited
      expression: >-
        object.metadata.?labels != oldObject.metadata.?labels ||
        object.metadata.?annotations != oldObject.metadata.?annotations

# A pod that the policy admitted, and that is no longer as it left it: another webhook has added a
# sidecar, say. Webhooks are called in the order of these names, and one that was passed over gets no
# second turn, so this must come last.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: zz-berth}
  webhooks:
  - name: changed.berth.slurm
    <<: *common
    reinvocationPolicy: IfNeeded
    failurePolicy: Ignore
    clientConfig: *mutate
    rules: *new-pods
    namespaceSelector: *free
    objectSelector: {matchLabels: {berth.slurm/checked: by-policy}}
    matchConditions:
    - *names-berth
    - name: is-no-longer-ordinary
      expression: >-
        size(object.spec.containers) != 1 || has(object.spec.initContainers) ||
        has(object.spec.resources) || has(object.spec.overhead) || has(object.spec.nodeName) ||
        has(object.spec.priorityClassName) || has(object.metadata.ownerReferences) ||
        'berth.slurm/profile' in object.metadata.labels ||
        !object.metadata.?annotations[?'berth.slurm/limits'].hasValue() ||
        object.metadata.annotations.exists(key,
          key.matches('^(berth.slurm|sunk.coreweave.com|slurmjob.slinky.slurm.net)/') &&
          !key.matches('/(limits|pool|user-id|partition|account|qos)$')) ||
        [object.spec.containers[0].resources].exists(it,
          size(it.?requests.orValue({})) != 2 || !it.?limits.cpu.hasValue() || !has(it.limits.memory) ||
          quantity(it.limits.cpu).isLessThan(quantity(it.requests.cpu)) ||
          !quantity(it.limits.cpu).isLessThan(quantity(it.requests.cpu).add(1)) ||
          !(quantity(it.limits.memory).sub(quantity(it.requests.memory)).asApproximateFloat() in [0.0, 1.0]))

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: berth}
  webhooks:
  - name: pods.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: &validate {url: "WEBHOOK_URL/validate", caBundle: *ca}
    rules: *new-pods
    namespaceSelector: *free
    # The mutating call or the policy sets this label on a faultless pod. The call takes it off any other.
    objectSelector:
      matchExpressions: [{key: berth.slurm/checked, operator: DoesNotExist}]
    matchConditions:
    - name: names-berth-or-a-profile
      expression: >-
        object.spec.schedulerName in SCHEDULER_NAMES ||
        object.metadata.?labels[?'berth.slurm/profile'].hasValue()
  - name: imposed.berth.slurm
    <<: *common
    failurePolicy: Fail
    clientConfig: &validate-imposed {url: "WEBHOOK_URL/validate/imposed", caBundle: *ca}
    rules: *new-pods
    namespaceSelector: *imposed
    matchConditions: [*no-node-agent]
  - name: resize.berth.slurm
    <<: *common
    failurePolicy: Fail
    clientConfig: *validate
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}]
    # The scheduler itself sets the limits of a pod that came while the webhook was down.
    matchConditions:
    - *names-berth
    - &not-berth {name: not-berth, expression: "!(request.userInfo.username in SCHEDULER_USERS)"}
  # Status writes that leave labels and annotations alone, as Berth's do, are never sent.
  - name: edits.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *validate
    rules: &edits
    - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status], operations: [UPDATE]}
    namespaceSelector: *free
    matchConditions: &metadata-edited
    - *names-berth
    - *edited
  - name: edits.imposed.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *validate-imposed
    rules: *edits
    namespaceSelector: *imposed
    matchConditions: *metadata-edited
  - name: templates.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *validate
    rules: &workloads
    - {apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], operations: [CREATE, UPDATE]}
    - apiGroups: [apps]
      apiVersions: [v1]
      resources: [deployments, statefulsets]
      operations: [CREATE, UPDATE]
    namespaceSelector: *free
    matchConditions:
    - name: names-berth-or-a-profile
      expression: >-
        [has(object.spec.jobTemplate) ? object.spec.jobTemplate.spec.template : object.spec.template]
        .exists(t, t.spec.schedulerName in SCHEDULER_NAMES ||
          t.?metadata.?labels[?'berth.slurm/profile'].hasValue())
  - name: templates.imposed.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *validate-imposed
    rules: *workloads
    namespaceSelector: *imposed
  - name: namespaces.berth.slurm
    <<: *common
    failurePolicy: Ignore
    clientConfig: *validate
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE, UPDATE]}]
    matchConditions:
    - name: has-berths-marks
      expression: >-
        object.metadata.?labels.orValue({}).exists(key, key.startsWith('berth.slurm/')) ||
        object.metadata.?annotations.orValue({}).exists(key, key.startsWith('berth.slurm/'))

# The API server checks these itself, so they hold while the webhook is down.
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: berth}
  spec:
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status, pods/binding, bindings]
        operations: [CREATE, UPDATE]
    # The rest costs the API server three times as much, and most writes cannot break a rule.
    matchConditions:
    - *not-berth
    - name: may-break-a-rule
      expression: >-
        request.kind.kind == 'Binding' || (oldObject == null ?
          object.metadata.?annotations.orValue({}).exists(key, key == 'sunk.coreweave.com/slurm-job-id' ||
            key.startsWith('berth.slurm/') && !(key in ['berth.slurm/limits', 'berth.slurm/pool'])) :
          object.metadata.?labels != oldObject.metadata.?labels ||
          object.metadata.?annotations != oldObject.metadata.?annotations)
    validations:
    - expression: >-
        ['sunk.coreweave.com/slurm-job-id', 'berth.slurm/placeholder', 'berth.slurm/gpu-indexes',
         'berth.slurm/rank', 'berth.slurm/size', 'berth.slurm/nodes', 'berth.slurm/job-uid',
         'berth.slurm/job-user', 'berth.slurm/job-account', 'berth.slurm/job-partition'].all(key,
          object.metadata.?annotations[?key].orValue('') ==
          (oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue('')))
      reason: Forbidden
      message: >-
        only Berth may set, change or remove the annotations sunk.coreweave.com/slurm-job-id,
        berth.slurm/placeholder, berth.slurm/gpu-indexes, berth.slurm/rank, berth.slurm/size,
        berth.slurm/nodes and berth.slurm/job-*: leave them out of a new pod, and alone on an
        existing one
    - expression: >-
        oldObject == null || !oldObject.metadata.?labels[?'berth.slurm/profile'].hasValue() ||
        object.metadata.?labels[?'berth.slurm/profile'].orValue('') ==
        oldObject.metadata.labels['berth.slurm/profile']
      reason: Forbidden
      message: "label berth.slurm/profile is fixed when a pod is created: create a new pod"
    # kube-scheduler still binds the pods of DaemonSets.
    - expression: >-
        request.kind.kind != 'Binding' || request.userInfo.username == 'system:kube-scheduler' ||
        !has(namespaceObject.metadata.labels) ||
        !('berth.slurm/profile' in namespaceObject.metadata.labels)
      reason: Forbidden
      message: this namespace imposes a Berth profile, so only Berth may bind its pods
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: berth}
  spec: {policyName: berth, validationActions: [Deny]}
