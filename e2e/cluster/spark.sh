# shellcheck shell=bash
# A Spark driver, as a client of the cluster. `up` does not start it.

SPARK_VERSION=4.1.2

fetch_spark() {
  command -v micromamba >/dev/null || die "Spark comes from conda-forge; install micromamba"
  say "fetching spark $SPARK_VERSION"
  rm -rf "$CACHE/spark"
  quietly micromamba create --yes --prefix "$CACHE/spark" --override-channels --channel conda-forge \
    --no-deps "pyspark=$SPARK_VERSION"
}

# start_spark [OPTION...]: those of spark-submit.
start_spark() {
  local home=$CACHE/spark/pyspark
  install_packages default-jre-headless
  once spark "$SPARK_VERSION" fetch_spark
  # The cluster's keys are elliptic, and its etcd is too old for the watch that Spark would open.
  daemon spark env "SPARK_HOME=$home" SPARK_LOCAL_IP=127.0.0.1 KUBERNETES_CERTS_CLIENT_KEY_ALGO=EC \
    "$home/bin/spark-submit" --master k8s://https://127.0.0.1:443 \
    --conf spark.kubernetes.executor.enableApiWatcher=false \
    --conf spark.kubernetes.container.image=busybox:stable "$@" \
    --class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal
}
