// What can be shown of the chart without its image. The suite `helm` runs it.
#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kChart = "charts/berth";

class Chart : public ClusterTest {
 protected:
  Output TryRender(const Words& options) const {
    return TryExec(Concat({"helm", "template", "trial", kChart, "-n", Namespace()}, options));
  }

  std::string Render(const Words& options) const {
    const Output output = TryRender(options);
    if (output.status != 0) throw Failure(output.err);
    return output.out;
  }

  Object RenderOne(const std::string& name, const Words& options) const {
    return Object::Parse(Kubectl({"create", "--dry-run=client", "-ojson", "-f-"},
                                 Render(Concat({"--show-only", "templates/" + name}, options))));
  }
};

TEST_F(Chart, EveryExampleLintsAndIsAcceptedByTheApiServer) {
  const Words variants = {
      "--set=networkPolicy.enabled=true,monitoring.dashboard.enabled=true",
      "--set=slurm.tls.caSecretName=ca,slurm.confConfigMap=conf",
      "--set=slurm.auth.type=munge,webhook.enabled=false,slurm.killWait=20s",
      "--set=slurm.users.configMap=users,doctor.user=2001,image.architecture=arm64",
      "--set=slurm.users.configMap=users,profileConfig.own.runAsSlurmUser=true",
      "--values=" + kChart + "/examples/slinky.yaml",
      "--values=" + kChart + "/examples/slurm-on-k8s.yaml",
      "--values=" + kChart + "/examples/bare-metal.yaml"};
  // Pods are refused until their service account exists.
  Kubectl({"create", "serviceaccount", "trial-scheduler"});
  for (const std::string& variant : variants) {
    Exec({"helm", "lint", "--strict", kChart, variant});
    const Output applied = TryExec({"kubectl", "apply", "--server-side", "--dry-run=server", "-f-"},
                                   Render({variant}));
    EXPECT_EQ(applied.status, 0) << variant << "\n" << applied.err;
  }
}

TEST_F(Chart, HasTheMutatingPolicyOnlyWhereKubernetesDoes) {
  const auto serving = [](const std::string& version) {
    return "--api-versions=admissionregistration.k8s.io/" + version + "/MutatingAdmissionPolicy";
  };
  const std::string policy = "\nkind: MutatingAdmissionPolicy\n";
  EXPECT_THAT(Render({}), Not(HasSubstr(policy)));
  EXPECT_THAT(Render({serving("v1"), "--set=webhook.mutatingPolicy=false"}),
              Not(HasSubstr(policy)));
  EXPECT_THAT(Render({serving("v1"), serving("v1beta1")}), HasSubstr("k8s.io/v1" + policy));
  const std::string rendered = Render({serving("v1beta1"), "--show-only=templates/admission.yaml"});
  EXPECT_THAT(rendered, HasSubstr("name: trial-admission"));
  EXPECT_THAT(Kubectl({"create", "--dry-run=server", "-oname", "-f-"}, rendered),
              testing::AllOf(HasSubstr("/zz-trial\n"), HasSubstr("/trial-copies\n")));
}

TEST_F(Chart, TakesSunksValues) {
  const Words values = {"--values", TempFile(R"(
nameOverride: sunk-scheduler
slurm: {killWait: 30s}
scheduler:
  enabled: true
  name: tenant-slurm-slurm-scheduler
  scope: {type: namespace, namespaces: "a, b"}
  config:
    scheduler:
      gpuTypes: {B200: b200}
      pollInterval: 2s
      terminationOffset: 4s
      orphanJobSweep: {dryRun: true}
profileConfig:
  slurm: {tags: [sunk], pod: {spec: {terminationGracePeriodSeconds: 24}}, allow: {userIds: [1000000]}}
)")};
  const std::string config =
      Exec({"berth-webhook", "--check-config",
            TempFile(RenderOne("config.yaml", values)["/data/config.yaml"])});
  for (const char* line : {"instance: trial", "name: [tenant-slurm-slurm-scheduler]",
                           "namespaces: [a, b]", "B200: b200", "pollInterval: 2s", "dryRun: true",
                           "terminationGracePeriodSeconds: 24", "1000000", "http://trial-hold."}) {
    EXPECT_THAT(config, HasSubstr(line));
  }
  const std::string scheduler = Render(Concat({"--show-only=templates/scheduler.yaml"}, values));
  for (const char* line :
       {"app.kubernetes.io/name: \"sunk-scheduler\"", "- name: scheduler\n",
        "--scheduler-name=tenant-slurm-slurm-scheduler", "--slurm-kill-wait=30s"}) {
    EXPECT_THAT(scheduler, HasSubstr(line));
  }
  EXPECT_THAT(Render({"--set=scheduler.enabled=false"}), Not(HasSubstr("kind:")));
}

TEST_F(Chart, NamesAFirstNamespaceAndUser) {
  const Object rendered =
      RenderOne("config.yaml", {"--set=namespaceUsers.team=alice,namespaceUsers.lab=1000000"});
  const std::string config =
      Exec({"berth-webhook", "--check-config", TempFile(rendered["/data/config.yaml"])});
  EXPECT_THAT(config, HasSubstr("team: [alice]"));
  EXPECT_THAT(config, HasSubstr("lab: [1000000]"));
}

TEST_F(Chart, RefusesValuesThatWouldMislead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"scheduler.scope.type=all", "scope/type"},
      {"schedular.name=x", "schedular"},
      {"slurm.auth.key=text", "'key'"},
      {"slurm.users.sssd.secretName=sssd", "an image that has sssd"},
      {"slurm.users.configMap=users,slurm.group={a:x:1:}", "move their lines"},
      {"slurm.tls.parameters=a=b", "needs slurm.tls.caSecretName"},
      {"slurm.confServer=", "set slurm.confServer"},
      {"scheduler.config.scheduler.scope.type=namespace", "RBAC must follow"},
      {"scheduler.config.leaderElection.enabled=false", "replicas must be 1"}};
  for (const auto& [setting, words] : cases) {
    EXPECT_THAT(TryRender({"--set", setting}).err, HasSubstr(words));
  }
}

TEST_F(Chart, NamespaceScopeGrantsNoPodRightsElsewhere) {
  const std::string inside = NewNamespace();
  const std::string rbac =
      Render({"--show-only=templates/rbac.yaml", "--set",
              "scheduler.scope.type=namespace,scheduler.scope.namespaces=" + inside});
  Exec({"kubectl", "create", "-f-"}, rbac);
  Defer([rbac] { Exec({"kubectl", "delete", "-f-"}, rbac); });
  const auto rights = [&](const std::string& account, const std::string& ns) {
    return Exec({"kubectl", "auth", "can-i", "--list", "-n", ns, "--as",
                 "system:serviceaccount:" + Namespace() + ":trial-" + account});
  };
  Await("the rights in scope",
        [&] { return Contains(rights("scheduler", inside), "pods/binding"); });
  EXPECT_THAT(rights("scheduler", "default"), Not(HasSubstr("pods")));
  // It sees the agent's pods at home, and can do nothing to them.
  EXPECT_THAT(rights("scheduler", Namespace()),
              testing::AllOf(testing::ContainsRegex(R"(pods +\[\] +\[\] +\[list watch\])"),
                             Not(HasSubstr("pods/"))));
  EXPECT_THAT(rights("scheduler", inside), Not(HasSubstr("secrets")));
  EXPECT_THAT(rights("scheduler", Namespace()),
              testing::ContainsRegex(R"(secrets +\[\] +\[trial-hold\] +\[get patch\])"));
  EXPECT_THAT(rights("scheduler", Namespace()),
              Not(testing::ContainsRegex(R"(secrets +\[\] +\[\])")));
  EXPECT_THAT(rights("webhook", inside), Not(HasSubstr("pods")));
  EXPECT_THAT(rights("webhook", inside), HasSubstr("deployments"));
  EXPECT_THAT(rights("webhook", "default"), Not(HasSubstr("deployments")));
}

TEST_F(Chart, TheAgentHasNoSecretAndRaisesLimitsOnlyUnderTheAdmissionPolicy) {
  const auto pod = [&](const std::string& values) {
    return RenderOne("agent.yaml", {"--set", values})["/spec/template/spec"];
  };
  EXPECT_THAT(pod("scheduler.scope.type=namespace,scheduler.scope.namespaces=a"),
              testing::AllOf(HasSubstr("--namespace=a"), HasSubstr("--let-pods-burst"),
                             HasSubstr(R"("automountServiceAccountToken":false)"),
                             Not(HasSubstr("secret"))));
  EXPECT_THAT(pod("webhook.enabled=false"), Not(HasSubstr("--let-pods-burst")));
  for (const char* off : {"agent.enabled=false", "scheduler.config.confinement.enabled=false"}) {
    EXPECT_THAT(Render({"--set", off}), Not(HasSubstr("DaemonSet\n")));
  }
}

TEST_F(Chart, HandsCertificatesToCertManagerAndMetricsToThePrometheusOperator) {
  const std::string manifests =
      Render({"--set",
              "webhook.certificate.source=cert-manager,"
              "monitoring.serviceMonitor.enabled=true,"
              "monitoring.alerts.enabled=true,monitoring.alerts.labels.team=x,"
              "monitoring.alerts.longestWaitSeconds=7200000"});
  for (const std::string& text :
       Words{"kind: Certificate", "kind: Issuer", "kind: ServiceMonitor", "\n    team: x",
             "== 1) > 7200000\n", "inject-ca-from: " + Namespace() + "/trial-webhook",
             "namespace=\"" + Namespace()}) {
    EXPECT_THAT(manifests, HasSubstr(text));
  }
  EXPECT_THAT(manifests, Not(HasSubstr("ca.crt")));
  EXPECT_THAT(manifests, Not(HasSubstr("caBundle")));
}

}  // namespace
}  // namespace berth::e2e
