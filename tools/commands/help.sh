# shellcheck shell=bash
# help
#   Shows this list.
echo "Usage: ./dev COMMAND"
for file in "$TOOLS"/commands/*.sh "$PARTS"/commands/*.sh; do
  echo
  sed -n '2,${/^# /!q; s/^# /  /p}' "$file"
done
cat <<END

BERTH_CLUSTER names the cluster (default: default), BERTH_BUILD_DIR the build (build) and
BERTH_CACHE_DIR the folder of downloads and clusters (/var/cache/berth-dev).
END
