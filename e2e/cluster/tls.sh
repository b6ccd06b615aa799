# shellcheck shell=bash
# With `up --tls FOLDER`, Slurm's daemons and clients speak only TLS. Debian builds Slurm without the
# plugin for that, so FOLDER must have tls_s2n.so for that very version, and libs2n.so.1 where it finds it.

# setup_tls FOLDER
setup_tls() {
  local daemon folder=$STATE/slurm
  install -m 644 "$STATE/pki/ca.crt" "$folder/ca_cert.pem"
  for daemon in ctld dbd slurmd sackd; do
    issue_cert "$daemon" "/CN=$daemon"
    install -m 600 "$STATE/pki/$daemon.crt" "$folder/${daemon}_cert.pem"
    install -m 600 "$STATE/pki/$daemon.key" "$folder/${daemon}_cert_key.pem"
  done
  cp --recursive "$1" "$folder/tls"
  printf '%s\n' TLSType=tls/s2n "PluginDir=/usr/lib/$(uname --machine)-linux-gnu/slurm-wlm:$folder/tls" |
    tee --append "$folder/slurmdbd.conf" >>"$folder/slurm.conf"
}
