#pragma once

#include <gmock/gmock.h>
#include <openssl/evp.h>

#include <nlohmann/json.hpp>

#include "bridge/policy/text.h"
#include "webhook/admission/review.h"

// What the tests of admission share.
namespace berth::admission {

using nlohmann::json;
using ::testing::HasSubstr;

inline constexpr const char* kConfig = R"(
namespace: berth-system
profileConfig:
  box:
    tags: [sunk]
    pod:
      metadata: {annotations: {sunk.coreweave.com/partition: box, example.com/owner: ops}}
      spec: {terminationGracePeriodSeconds: 30}
    defaultAnnotations: {sunk.coreweave.com/user-id: 7, sunk.coreweave.com/qos: low}
    defaultRequests: {cpu: 2, memory: 1Gi}
  strict: {onConflict: reject, pod: {spec: {terminationGracePeriodSeconds: 10}}}
  elsewhere: {pod: {spec: {schedulerName: volcano}}}
)";

// A pod as the API server has defaulted it, changed by a merge patch.
inline json PodWith(const std::string& patch = "{}") {
  json pod = json::parse(R"({"metadata": {"name": "p"}, "spec": {
    "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30,
    "containers": [{"name": "c", "resources": {"requests": {"cpu": "500m", "memory": "1Mi"}}}]}})");
  pod.merge_patch(json::parse(patch));
  return pod;
}

inline std::optional<PosixIds> LookUpSeven(const PosixName& name) {
  return name.text == "7" ? std::optional(PosixIds{7, 70, {70, 71}, "seven"}) : std::nullopt;
}

class ReviewTest : public ::testing::Test {
 protected:
  struct Outcome {
    json object;
    std::string refusal;
    std::string warnings;
  };

  // Both phases, with the patch applied in between.
  Outcome Admit(json object, const json& old = {}, const char* kind = "Pod",
                const std::vector<Phase>& phases = {Phase::kMutate, Phase::kValidate}) const {
    Outcome outcome;
    for (const Phase phase : phases) {
      const json request{{"uid", "u"},        {"kind", {{"kind", kind}}},
                         {"namespace", "ns"}, {"operation", old.is_null() ? "CREATE" : "UPDATE"},
                         {"object", object},  {"userInfo", {{"username", user_}}},
                         {"oldObject", old}};
      const Answer answer =
          Review(phase, request,
                 {config_, scheduler_, ns_, [this](const Pod&) { return owners_; }, LookUpSeven})
              .value();
      const json response = json::parse(answer.body).at("response");
      outcome.warnings += text::Join(response.value("warnings", std::vector<std::string>()));
      if (!response.at("allowed")) return {{}, response.at("status").at("message")};
      if (!answer.patched) continue;
      const std::string encoded = response.at("patch");
      std::vector<unsigned char> patch(encoded.size() + 1);
      EVP_DecodeBlock(patch.data(), reinterpret_cast<const unsigned char*>(encoded.data()),
                      static_cast<int>(encoded.size()));
      object = object.patch(json::parse(reinterpret_cast<const char*>(patch.data())));
    }
    outcome.object = object;
    return outcome;
  }

  void Impose(const char* profile) { ns_.labels[std::string(names::kProfile)] = profile; }

  Config config_ = ParseConfig({{"config", kConfig}}).value();
  SchedulerStatus scheduler_ =
      ReadSchedulerStatus({{"killWaitSeconds", "30"}, {"schedulerNames", "by-flag"}});
  Namespace ns_{"ns", {}, {{"berth.slurm/users", "root,*"}, {"berth.slurm/default-user", "root"}}};
  std::string user_ = "alice";
  std::vector<PodOwner> owners_;
};

}  // namespace berth::admission
