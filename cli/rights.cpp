#include "cli/rights.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/text.h"

namespace berth::cli {
namespace {

struct Right {
  std::string verb;
  std::string resource;
  std::string subresource;
  std::string group;
};

// With no clear answer, the request itself will tell.
bool IsDenied(const Session& session, const std::string& ns, const Right& right) {
  const nlohmann::json attributes{{"namespace", ns},
                                  {"verb", right.verb},
                                  {"resource", right.resource},
                                  {"subresource", right.subresource},
                                  {"group", right.group}};
  const kube::Response response =
      session.client->Send({"POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                            kube::DumpJson({{"spec", {{"resourceAttributes", attributes}}}})});
  const auto review = kube::ParseJson(response.body);
  return response.Ok() && review && kube::Field(*review, "status", "allowed") == false;
}

}  // namespace

Result<void> CheckRightsToRun(const Session& session, const std::string& ns, bool with_policy,
                              bool cleans_up) {
  std::vector<Right> needed{{"create", "pods"}, {"get", "pods"}, {"get", "pods", "log"}};
  if (cleans_up) needed.push_back({"delete", "pods"});
  // A policy that cannot be deleted goes with its pod, or selects none.
  if (with_policy) needed.push_back({"create", "networkpolicies", "", "networking.k8s.io"});
  std::vector<std::string> missing;
  for (const Right& right : needed) {
    if (!IsDenied(session, ns, right)) continue;
    missing.push_back(right.verb + " " + right.resource +
                      (right.subresource.empty() ? "" : "/" + right.subresource));
  }
  if (missing.empty()) return {};
  return Fail("you may not " + text::Join(missing, " or ") + " in namespace " + ns +
              ": ask for a RoleBinding there to the chart's ClusterRole, by default berth-user");
}

}  // namespace berth::cli
