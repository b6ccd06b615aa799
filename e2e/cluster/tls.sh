# shellcheck shell=bash
# With `up --tls`, Slurm's daemons and clients speak only TLS. Debian builds Slurm without the plugin
# for that, so it is compiled here from Debian's source, with conda-forge's s2n.

TLS_PLUGIN=$CACHE/tls-plugin

build_tls_plugin() {
  local work=$TLS_PLUGIN/work APT
  command -v micromamba >/dev/null || die "s2n comes from conda-forge; install micromamba"
  install_packages dpkg-dev gcc make
  say "building Slurm's TLS plugin"
  rm -rf "$TLS_PLUGIN"
  read_other_debian "$work" deb-src forky
  with_apt "download Slurm's source" env --chdir="$work" "${APT[@]}" source "slurm-wlm=$1"
  quietly micromamba create --yes --prefix "$work/s2n" --override-channels --channel conda-forge s2n
  cp --dereference "$work/s2n/lib/libs2n.so.1" "$TLS_PLUGIN"
  (
    cd "$work"/slurm-wlm-*/ || exit
    quietly ./configure
    # shellcheck disable=SC2016 # the loader expands it
    quietly gcc -shared -fPIC -O1 -DHAVE_CONFIG_H -I . -I "$work/s2n/include" -Wl,-rpath,'$ORIGIN' \
      -o "$TLS_PLUGIN/tls_s2n.so" src/plugins/tls/s2n/tls_s2n.c "$TLS_PLUGIN/libs2n.so.1"
  )
  rm -rf "$work"
}

# Slurm loads only a plugin of its very version.
install_tls_plugin() {
  local version
  version=$(dpkg-query --admindir "$(root_of 26.05)/var/lib/dpkg" --show --showformat '${source:Version}' slurmd)
  once tls-plugin "$version" build_tls_plugin "$version"
}

setup_tls() {
  local daemon folder=$STATE/slurm
  install -m 644 "$STATE/pki/ca.crt" "$folder/ca_cert.pem"
  for daemon in ctld dbd slurmd sackd; do
    issue_cert "$daemon" "/CN=$daemon"
    install -m 600 "$STATE/pki/$daemon.crt" "$folder/${daemon}_cert.pem"
    install -m 600 "$STATE/pki/$daemon.key" "$folder/${daemon}_cert_key.pem"
  done
  cp --recursive "$TLS_PLUGIN" "$folder/tls"
  printf '%s\n' TLSType=tls/s2n "PluginDir=/usr/lib/$(uname --machine)-linux-gnu/slurm-wlm:$folder/tls" |
    tee --append "$folder/slurmdbd.conf" >>"$folder/slurm.conf"
}
