#pragma once

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

inline const std::string kProfile = "berth.slurm/profile";
inline const std::string kSunk = "sunk.coreweave.com/";
inline constexpr int kWebhookMetrics = 8082;

// A pod whose author has never heard of Berth.
inline Pod Ordinary(const std::string& name = "p") {
  return Pod(name).Remove("/spec/schedulerName").Remove("/spec/terminationGracePeriodSeconds");
}

inline std::string Workload(const std::string& kind, const Pod& pod,
                            const std::string& annotations = "{}") {
  const std::string head = R"({"kind": ")" + kind +
                           R"(", "metadata": {"name": "w", "annotations": )" + annotations + "}, ";
  if (kind == "Job") {
    return head + R"("apiVersion": "batch/v1", "spec": {"template": )" + pod.TemplateJson() + "}}";
  }
  if (kind == "CronJob") {
    return head + R"("apiVersion": "batch/v1", "spec": {"schedule": "@yearly", "jobTemplate": )" +
           R"({"spec": {"template": )" + pod.TemplateJson() + "}}}}";
  }
  return head + R"("apiVersion": "apps/v1", "spec": {"selector": {"matchLabels": {"app": "w"}}, )" +
         R"("template": )" +
         Pod(pod).Label("app", "w").Remove("/spec/restartPolicy").TemplateJson() + "}}";
}

class WebhookTest : public ClusterTest {
 protected:
  struct Admitted {
    Object object;
    std::string warnings;
  };

  void Impose(const std::string& profile) {
    Exec({"kubectl", "label", "--overwrite", "namespace", Namespace(), kProfile + "=" + profile});
    // The API server routes by a cache of its own.
    Await("the API server to see the label", [&] {
      const Output output = DryRun(Ordinary().Json());
      return output.status != 0 || Contains(output.out, kProfile);
    });
  }

  // Admission runs in full, and nothing is stored.
  Output DryRun(const std::string& manifest) const {
    return TryKubectl({"create", "--dry-run=server", "--validate=false", "-ojson", "-f", "-"},
                      manifest);
  }

  Admitted Admit(const std::string& manifest) const {
    const Output output = DryRun(manifest);
    if (output.status != 0) throw Failure("refused: " + output.err);
    return {Object::Parse(output.out), output.err};
  }
  Admitted Admit(const Pod& pod) const { return Admit(pod.Json()); }

  static std::string Refusal(const Output& output) {
    return output.status == 0 ? "(accepted)" : output.err;
  }
  std::string Refusal(const Pod& pod) const { return Refusal(DryRun(pod.Json())); }
};

}  // namespace berth::e2e
