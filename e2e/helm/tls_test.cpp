// No line of e2e/clusters.cmake runs this, since it needs a plugin that Debian lacks.
// docs/develop/tests.md#slurms-tls says how to.

#include "e2e/helm/fixture.h"

namespace berth::e2e {
namespace {

using Tls = ChartTest;

TEST_F(Tls, APodRunsWithOnlyTheAuthoritysCertificate) {
  const std::string slurm = StateFolder() + "/slurm/";
  Exec({"kubectl", "create", "namespace", "berth-system"});
  AtHome({"create", "secret", "generic", "slurm-auth-slurm", "--from-file", slurm + "slurm.key"});
  AtHome({"create", "secret", "generic", "ca", "--from-file=ca.crt=" + slurm + "ca_cert.pem"});
  // The mounts stand in for an image whose Slurm has the plugin.
  WriteFile(StateFolder() + "/berth/values.yaml", R"(
slurm: {confServer: 10.77.0.1, tls: {caSecretName: ca, parameters: security_policy_version=20230317}}
hold: {service: {clusterIP: 10.96.0.81}}
scheduler:
  extraVolumes: [{name: plugin, hostPath: {path: )" + slurm +
                                                      R"(tls}}]
  extraVolumeMounts:
  - {name: plugin, subPath: tls_s2n.so, mountPath: /usr/lib/berth/slurm/26.05/lib/tls_s2n.so}
  - {name: plugin, subPath: libs2n.so.1, mountPath: /usr/lib/berth/slurm/26.05/lib/libs2n.so.1}
)");
  Install();
  RunAndCancelAPodOfUser2001();
  const std::string busy = Sbatch({"--exclusive", "--nodelist=n1"});
  Create(Pod("queued").Sunk("required-nodes", "n1"));
  AwaitPlaceholder("queued");
  Exec({"scancel", busy});
  AwaitRunning("queued");
  EXPECT_THAT(TryHelm({"test", "berth", "--logs"}).out,
              testing::ContainsRegex("ok +features +this build lacks none"));

  const Words ask = {"kubectl", "-nberth-system", "exec", "deployment/berth-scheduler", "--",
                     "env"};
  const Output plain = TryExec(
      Concat(ask, {"BERTH_SLURM_CONF_LINES=AuthType=auth/slurm", "berth-scheduler", "controller"}));
  EXPECT_NE(plain.status, 0) << "the controller takes calls without TLS";
  EXPECT_THAT(plain.err, testing::HasSubstr("if Slurm uses TLS"));
}

}  // namespace
}  // namespace berth::e2e
