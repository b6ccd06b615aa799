#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Plugin : public ClusterTest {
 protected:
  Words Berth(const std::string& command, const Words& arguments = {}) const {
    return Concat({"kubectl", "berth", command, "-n", Namespace()}, arguments);
  }

  Object AsJson(const std::string& command, const Words& arguments = {}) const {
    return Object::Parse(Exec(Berth(command, Concat({"-o", "json"}, arguments))));
  }

  // Repeats a command until its output matches the pattern, and returns that output.
  std::string AwaitAnswer(const std::string& command, const Words& arguments,
                          const std::string& pattern) const {
    std::string answer;
    Await(command + " to say '" + pattern + "'", [&] {
      const Output output = TryExec(Berth(command, arguments));
      answer = output.out + output.err;
      if (!::testing::Value(answer, ContainsRegex(pattern))) throw Failure(answer);
      return true;
    });
    return answer;
  }

  // `kubectl berth` for somebody who has that ClusterRole in the test's namespace, and no Slurm.
  Words AsUserWithRole(const std::string& role) {
    Kubectl({"create", "serviceaccount", "user"});
    Kubectl({"create", "rolebinding", "user", "--clusterrole=" + role,
             "--serviceaccount=" + Namespace() + ":user"});
    const Object admin =
        Object::Parse(Exec({"kubectl", "config", "view", "--flatten", "--minify", "-ojson"}));
    const std::string kubeconfig = TempFile(
        "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u, namespace: " +
        Namespace() + "}}]\nclusters: [{name: c, cluster: " + admin["/clusters/0/cluster"] +
        "}]\nusers: [{name: u, user: {token: " + Kubectl({"create", "token", "user"}) + "}}]\n");
    return {"env", "--unset=SLURM_CONF", "KUBECONFIG=" + kubeconfig, "kubectl", "berth"};
  }

  // Fills a node, and returns the job that does.
  static std::string Occupy(const std::string& node, const std::string& minutes = "30") {
    std::string job = Sbatch({"--exclusive", "--nodelist=" + node, "--time=" + minutes});
    AwaitJobState(job, "RUNNING");
    return job;
  }

  static void AwaitOutput(const Process& process, const std::string& text) {
    Await("the output '" + text + "'", [&] { return Contains(process.OutputSoFar().out, text); });
  }

  static std::vector<Object> Policies(const std::string& ns) {
    return ApiGet("/apis/networking.k8s.io/v1/namespaces/" + ns + "/networkpolicies").Items();
  }
};

}  // namespace berth::e2e
