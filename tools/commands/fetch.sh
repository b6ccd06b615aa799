# shellcheck shell=bash
# fetch
#   Puts Kubernetes and Helm into the cache, as `up` would. KUBERNETES_RELEASE_URL and
#   HELM_RELEASE_URL name mirrors of their official releases.
(($# == 0)) || die "fetch has no option '$1'; see ./dev help"
fetch_programs
