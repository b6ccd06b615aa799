# shellcheck shell=bash
# The one image that the local cluster's pods run.

# Makes the image busybox:stable, as a docker-archive, from Debian's static busybox.
make_busybox_image() {
  local work=$CACHE/busybox applet digest
  rm -rf "$work"
  mkdir -p "$work"/root/{bin,etc,tmp}
  chmod 1777 "$work/root/tmp"
  cp "$CACHE/layers/servers/bin/busybox" "$work/root/bin/"
  for applet in $("$work/root/bin/busybox" --list); do
    [[ $applet == busybox ]] || ln "$work/root/bin/busybox" "$work/root/bin/$applet"
  done
  # Spark gives its pods no command, and this word as their argument.
  printf '#!/bin/sh\ntrap "exit 0" TERM\nsleep 86400 & wait\n' >"$work/root/bin/executor"
  chmod 755 "$work/root/bin/executor"
  echo root:x:0:0:root:/:/bin/sh >"$work/root/etc/passwd"
  tar --create --file "$work/layer.tar" -C "$work/root" .
  digest=$(sha256sum <"$work/layer.tar")
  busybox_image_config '["sh"]' "${digest%% *}" >"$work/busybox.json"
  busybox_image_config '["sleep", "2147483647"]' "${digest%% *}" >"$work/pause.json"
  jq --null-input '[["busybox.json", "busybox:stable"], ["pause.json", "localhost/pause:local"]]
    | map({Config: .[0], RepoTags: [.[1]], Layers: ["layer.tar"]})' >"$work/manifest.json"
  tar --create --file "$CACHE/busybox.tar" -C "$work" {manifest,busybox,pause}.json layer.tar
  rm -rf "$work"
}

# busybox_image_config COMMAND_JSON LAYER_DIGEST
busybox_image_config() {
  jq --null-input --argjson command "$1" --arg layer "sha256:$2" \
    --arg architecture "$(dpkg --print-architecture)" \
    '{$architecture, os: "linux", config: {Env: ["PATH=/bin"], Cmd: $command},
      rootfs: {type: "layers", diff_ids: [$layer]}}'
}
