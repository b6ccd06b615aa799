{{/* What every pod's spec shares. Takes (list $ COMPONENT), or (list $ VALUES COMPONENT) for a
     component that goes by another's values. */}}
{{- define "berth.placement" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (index . 1) -}}
enableServiceLinks: false
securityContext:
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- $nodes := deepCopy ($values.nodeSelector | default dict) }}
{{- with $root.Values.image.architecture }}{{ $_ := set $nodes "kubernetes.io/arch" . }}{{ end }}
{{- with $nodes }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- range $key := list "tolerations" "affinity" "priorityClassName" "hostAliases" "dnsConfig" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The same and more, for a Deployment. */}}
{{- define "berth.podSettings" -}}
serviceAccountName: {{ include "berth.fullname" (first .) }}-{{ last . }}
{{ include "berth.placement" . }}
{{- if not (get (first .).Values (index . 1)).affinity }}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "berth.selector" . | nindent 12 }}
{{- end }}
{{- end -}}

{{/* Takes (list $ UID CAPABILITIES). */}}
{{- define "berth.containerSettings" -}}
image: {{ include "berth.image" (first .) | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  runAsUser: {{ index . 1 }}
  runAsGroup: {{ index . 1 }}
  runAsNonRoot: {{ ne (index . 1) 0 }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    {{- with last . }}
    add: {{ toJson . }}
    {{- end }}
{{- end -}}

{{- define "berth.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 5
startupProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 120
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end -}}

{{/* These three give a pod the site's users and groups. */}}
{{- define "berth.userMounts" }}
{{- if dig "users" "sssd" "secretName" "" .Values.slurm }}
- {name: sssd-sockets, mountPath: /var/lib/sss/pipes}
{{- end }}
{{- if dig "users" "configMap" "" .Values.slurm }}
- {name: users, mountPath: /etc/passwd, subPath: passwd, readOnly: true}
- {name: users, mountPath: /etc/group, subPath: group, readOnly: true}
{{- end }}
{{- if .Values.slurm.passwd }}
- {name: config, mountPath: /etc/passwd, subPath: passwd, readOnly: true}
{{- end }}
{{- if .Values.slurm.group }}
- {name: config, mountPath: /etc/group, subPath: group, readOnly: true}
{{- end }}
{{- end }}

{{- define "berth.userSidecar" }}
{{- $sssd := dig "users" "sssd" dict .Values.slurm }}
{{- if $sssd.secretName }}
- name: sssd
  restartPolicy: Always
  image: {{ required "slurm.users.sssd.image must name an image that has sssd" $sssd.image | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  terminationMessagePolicy: FallbackToLogsOnError
  securityContext:
    runAsUser: 0
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
      add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
  command: [sh, -c, "mkdir -p -m 700 /var/lib/sss/pipes/private && exec sssd --interactive --logger=stderr"]
  startupProbe:
    exec:
      command: [test, -S, /var/lib/sss/pipes/nss]
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 120
  resources: {{ toJson .Values.slurm.resources }}
  volumeMounts:
  - {name: sssd-sockets, mountPath: /var/lib/sss/pipes}
  # sssd takes neither a link nor a file that others can read.
  - {name: sssd-conf, mountPath: /etc/sssd/sssd.conf, subPath: sssd.conf, readOnly: true}
{{- end }}
{{- end }}

{{- define "berth.userVolumes" }}
{{- $sssd := dig "users" "sssd" dict .Values.slurm }}
{{- with dig "users" "configMap" "" .Values.slurm }}
- name: users
  configMap: {name: {{ quote . }}}
{{- end }}
{{- with $sssd.secretName }}
- name: sssd-sockets
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
- name: sssd-conf
  secret:
    secretName: {{ quote . }}
    items: [{key: {{ $sssd.secretKey | default "sssd.conf" | quote }}, path: sssd.conf, mode: 384}] # 0600
{{- end }}
{{- end }}

{{- define "berth.slurmMounts" -}}
- {name: sockets, mountPath: /run/{{ .Values.slurm.auth.type }}}
{{- if .Values.slurm.confConfigMap }}
- {name: slurm-conf, mountPath: /etc/slurm, readOnly: true}
{{- end }}
{{- if dig "tls" "caSecretName" "" .Values.slurm }}
- {name: slurm-tls, mountPath: /etc/slurm-tls, readOnly: true}
{{- end }}
{{- include "berth.userMounts" . }}
{{- with .Values.scheduler.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* How berth-launcher reaches the controller. */}}
{{- define "berth.slurmVariables" -}}
{{- $slurm := .Values.slurm -}}
{{- $lines := list (printf "AuthType=auth/%s" $slurm.auth.type) -}}
{{- $tls := $slurm.tls | default dict -}}
{{- if $tls.caSecretName -}}
{{- $parameters := list "ca_cert_file=/etc/slurm-tls/ca_cert.pem" $tls.parameters | compact -}}
{{- $lines = concat $lines (list "TLSType=tls/s2n" (printf "TLSParameters=%s" (join "," $parameters))) -}}
{{- else if $tls.parameters -}}
{{- fail "slurm.tls.parameters needs slurm.tls.caSecretName, the Secret with the certificate of Slurm's authority" -}}
{{- end -}}
{{- if $slurm.confConfigMap -}}
- {name: SLURM_CONF, value: /etc/slurm/slurm.conf}
{{- else -}}
- {name: SLURM_CONF_SERVER, value: {{ quote $slurm.confServer }}}
{{- end }}
- {name: BERTH_SLURM_CONF_LINES, value: {{ join " " $lines | quote }}}
{{- end -}}

{{/* The sidecar that holds Slurm's key, and the volumes, of a pod that calls Slurm. */}}
{{- define "berth.slurmAccess" -}}
{{- $slurm := .Values.slurm -}}
{{- $munge := eq $slurm.auth.type "munge" -}}
{{- $key := printf "%s.key" $slurm.auth.type -}}
{{- if not (or $slurm.confServer $slurm.confConfigMap) -}}
{{- fail "set slurm.confServer to the controller's HOST:PORT, or slurm.confConfigMap to a ConfigMap with slurm.conf" -}}
{{- end -}}
{{- $users := dig "users" "configMap" "" $slurm -}}
{{- if and $users (or $slurm.passwd $slurm.group) -}}
{{- fail "slurm.users.configMap replaces slurm.passwd and slurm.group: move their lines into it, and set both to []" -}}
{{- end -}}
initContainers:
{{- include "berth.userSidecar" . }}
- name: {{ $munge | ternary "munged" "sackd" }}
  restartPolicy: Always
  {{- include "berth.containerSettings" (list . 0 list) | nindent 2 }}
  {{- if $munge }}
  # Without --force it objects to the modes and links of Kubernetes' volumes.
  command: [munged, --foreground, --force, --num-threads=8, --key-file=/etc/slurm-key/munge.key,
            --pid-file=/run/munge/pid, --seed-file=/run/munge/seed]
  {{- else }}
  command: [berth-launcher, sackd]
  env:
  - {name: SLURM_SACK_KEY, value: /etc/slurm-key/slurm.key}
  {{- include "berth.slurmVariables" . | nindent 2 }}
  {{- end }}
  startupProbe:
    exec:
      command: [test, -e, {{ $munge | ternary "/run/munge/munge.socket.2" "/run/slurm/ready" }}]
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 120
  resources: {{ toJson $slurm.resources }}
  volumeMounts:
  - {name: key, mountPath: /etc/slurm-key, readOnly: true}
  {{- include "berth.slurmMounts" . | nindent 2 }}
volumes:
- name: config
  configMap: {name: {{ include "berth.fullname" . }}-config}
- name: sockets
  emptyDir: {medium: Memory, sizeLimit: 64Mi}
{{- include "berth.userVolumes" . }}
- name: key
  secret:
    secretName: {{ quote $slurm.auth.secretName }}
    items: [{key: {{ $slurm.auth.secretKey | default $key | quote }}, path: {{ $key }}, mode: 256}] # 0400
{{- with $slurm.confConfigMap }}
- name: slurm-conf
  configMap: {name: {{ quote . }}}
{{- end }}
{{- with dig "tls" "caSecretName" "" $slurm }}
- name: slurm-tls
  secret:
    secretName: {{ quote . }}
    items: [{key: {{ $slurm.tls.caSecretKey | default "ca.crt" | quote }}, path: ca_cert.pem}]
{{- end }}
{{- with .Values.scheduler.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* A container that runs berth-scheduler. Takes (list $ FIRST_ARGUMENTS). The issuer has
     resources of its own, and none of the scheduler's extraArgs. */}}
{{- define "berth.schedulerContainer" -}}
{{- $root := first . -}}
{{- $slurm := $root.Values.slurm -}}
{{- $values := get $root.Values (has "issuer" (last .) | ternary "credentials" "scheduler") -}}
{{- /* Slurm takes a job's owner from the caller's credentials. */ -}}
{{ include "berth.containerSettings" (list $root 0 (list "SETUID" "SETGID")) }}
command: [berth-scheduler]
args:
{{- range last . }}
- {{ quote . }}
{{- end }}
- --config=/etc/berth/config.yaml
{{- range include "berth.schedulerNames" $root | fromJsonArray }}
- {{ printf "--scheduler-name=%s" . | quote }}
{{- end }}
{{- with $slurm.killWait }}
- {{ printf "--slurm-kill-wait=%v" . | quote }}
{{- end }}
{{- range $values.extraArgs }}
- {{ quote . }}
{{- end }}
env:
{{ include "berth.slurmVariables" $root }}
resources: {{ toJson $values.resources }}
volumeMounts:
- {name: config, mountPath: /etc/berth, readOnly: true}
{{ include "berth.slurmMounts" $root }}
{{- end -}}
