#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using testing::ContainsRegex;

class Doctor : public ClusterTest {
 protected:
  struct Visit {
    std::string config = "{}";
    std::string kubeconfig = StateFolder() + "/scheduler.kubeconfig";
    Words wrapper;
    Words flags;
  };

  Output Examine(const Visit& visit) {
    return TryExec(
        Concat(Concat(visit.wrapper,
                      {"berth-scheduler", "doctor", "--config", StateFolder() + "/berth/base.yaml",
                       "--config", TempFile(visit.config), "--kubeconfig", visit.kubeconfig}),
               visit.flags));
  }

  // Each of `lines` is a regular expression for the start of a finding, which must have a fix.
  void ExpectFindings(const Visit& visit, int status, const Words& lines) {
    const Output output = Examine(visit);
    EXPECT_EQ(output.status, status) << output.out << output.err;
    for (const std::string& line : lines) {
      EXPECT_THAT(output.out, ContainsRegex(line + "[^\n]*\n +fix: "));
    }
  }
};

TEST_F(Doctor, PassesTheLocalClusterButWarnsThatAnyoneCanBeRoot) {
  ExpectFindings(
      {.config = "scheduler: {scope: {type: namespace, namespaces: " + Namespace() + "}}"}, 0,
      {"warning +root +anyone .*" + Namespace()});
  const Output strict = Examine({.flags = {"--strict"}});
  EXPECT_EQ(strict.status, 1);
  EXPECT_THAT(strict.out, testing::HasSubstr("32 ok, 1 with a warning, 0 failed, 0 unchecked"));
}

TEST_F(Doctor, ListsANamespaceThatHasPodsAndNoUser) {
  Create(Pod("pod").Sunk("user-id", "2001"));
  AwaitBound("pod");
  SetUsers("");
  ExpectFindings({}, 0, {"warning +access +.*" + Namespace() + " .no user; its pods are \"2001\""});
}

TEST_F(Doctor, SaysAsTheLogDoesThatSlurmIsTooOldForExternalNodes) {
  const std::string config = "nodes: {external: {enabled: true}}";
  ExpectFindings({.config = config}, 1, {"external-nodes +Slurm .* is too old"});
  Restart("scheduler", config);
  Create(Pod("unaffected"));
  AwaitRunning("unaffected");
  EXPECT_THAT(Dev({"logs", "scheduler"}), testing::HasSubstr("use Slurm 25.11 or later"));
}

TEST_F(Doctor, TellsAnAbsentControllerFromAWrongKey) {
  const std::string conf = ReadSlurmConf();
  const auto with = [&](const std::string& lines) {
    return Visit{.wrapper = {"env", "SLURM_CONF=" + TempFile(conf + lines)}};
  };
  ExpectFindings(with("SlurmctldPort=6999\nMessageTimeout=2\n"), 1, {"FAILED +slurm "});

  const std::string socket = "/run/" + Namespace();
  const Process munged(InCluster({"munged", "--foreground", "--force", "--socket", socket,
                                  "--key-file", TempFile(std::string(64, 'k')), "--pid-file",
                                  socket + ".pid", "--seed-file", socket + ".seed"}));
  Await("a munged with another key", [&] { return TryExec({"test", "-S", socket}).status == 0; });
  ExpectFindings(with("AuthInfo=socket=" + socket + "\n"), 1, {"FAILED +authentication "});
  ExpectFindings({.wrapper = {"setpriv", "--bounding-set=-setuid"}}, 1,
                 {"FAILED +authentication +Berth cannot submit"});
}

TEST_F(Doctor, BehindTheLauncherNeedsOnlyAnAddressAndOutlastsAnUnknownKey) {
  const std::string builds = SharedFolder() + "/" + Namespace();
  Exec({"mkdir", builds});
  Exec({"ln", "--symbolic", StateFolder() + "/bin", builds + "/" + SlurmRelease()});
  const std::string conf = "SLURM_CONF=" + TempFile("KeyOfALaterRelease=yes\n" + ReadSlurmConf() +
                                                    "SlurmctldHost=backup(10.77.0.1)\n");
  EXPECT_THAT(Examine({.wrapper = {"env", conf}}).err, testing::HasSubstr("KeyOfALaterRelease"));
  for (const std::string& source : {conf, std::string("SLURM_CONF_SERVER=10.77.0.1:6817")}) {
    const Output output = Examine(
        {.wrapper = {"env", "SLURM_CONF=", source, "BERTH_BUILDS=" + builds, "berth-launcher"}});
    EXPECT_EQ(output.status, 0) << output.out << output.err;
    EXPECT_THAT(output.out, ContainsRegex("ok +trial "));
  }
}

TEST_F(Doctor, ReadsTheLiveSlurmConfiguration) {
  ReconfigureSlurm(
      {"KillWait=5", "Epilog=/bin/true", "Prolog=/bin/true", "AccountingStoreFlags=job_env"});
  ExpectFindings(
      {.config = "placeholder: {kind: allocation}"}, 1,
      {"FAILED +kill-wait ", "FAILED +guard ", "FAILED +prolog ", "warning +accounting "});
}

TEST_F(Doctor, NamesNodesThatCannotTakePods) {
  Exec({"scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad fan"});
  Create(Pod("slurmd")
             .Set("/spec/hostname", R"("n2")")
             .Scheduler("default-scheduler")
             .Set("/spec/nodeName", R"("n2")")
             .Request("cpu", "7500m"));
  AwaitRunning("slurmd");
  ExpectFindings({.config = "nodes: {mapping: {n3: absent}}"}, 0,
                 {"warning +node-state +n1 is drained: \"bad fan\"",
                  "warning +room +on Node n2, pod [^ ]*/slurmd requests 7500m of 8 cpu",
                  "warning +slurmd-pods +.*/slurmd takes 7500m of 8 cpu on Node n2",
                  "warning +mapping +.*Slurm node n3"});
}

TEST_F(Doctor, NoticesWhatIsNotRunning) {
  Stop("webhook");
  Stop("scheduler");
  ExpectFindings({}, 1, {"FAILED +webhook ", "FAILED +leader ", "warning +hold "});
}

TEST_F(Doctor, NoticesAWebhookThatTheApiServerCannotTrust) {
  const std::string pki = StateFolder() + "/pki/";
  const Words files = {pki + "webhook-server.crt", pki + "webhook-server.key"};
  for (const std::string& file : files) {
    Defer([file, content = ReadFile(file)] { WriteFile(file, content); });
  }
  Exec({"openssl", "req", "-x509", "-noenc", "-subj", "/CN=x", "-addext",
        "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]});
  ExpectFindings({}, 1, {"FAILED +webhook +.*not trusted"});
}

TEST_F(Doctor, NamesMissingRightsAndRefusedCredentials) {
  ExpectFindings({.kubeconfig = StateFolder() + "/webhook.kubeconfig"}, 1,
                 {"FAILED +rbac +Berth may not list nodes"});
  const std::string kubeconfig = TempFile(
      "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
      "users: [{name: u, user: {token: expired}}]\nclusters: [{name: k, cluster: {server: "
      "'https://127.0.0.1', certificate-authority: " +
      StateFolder() + "/pki/ca.crt}}]");
  ExpectFindings({.kubeconfig = kubeconfig}, 1, {"FAILED +kubernetes +Unauthorized"});
}

}  // namespace
}  // namespace berth::e2e
