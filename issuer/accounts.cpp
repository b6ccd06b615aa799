#include "issuer/accounts.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "bridge/kube/codec.h"
#include "bridge/policy/egress.h"

namespace berth::issuer {
namespace {

using kube::Field;
using nlohmann::json;

constexpr std::string_view kRbacApi = "/apis/rbac.authorization.k8s.io/v1";

json NewObject(std::string_view api_version, std::string_view kind, const std::string& name) {
  return {{"apiVersion", api_version}, {"kind", kind}, {"metadata", {{"name", name}}}};
}

}  // namespace

Result<std::string> Accounts::IssueToken(const Holder& holder) const {
  const json wanted{{"spec", {{"expirationSeconds", kTokenLife.count()}}}};
  // The policy comes before the rights, so that no pod runs without it.
  return ApplyNamespace(holder.uid)
      .and_then([&] { return ApplyEgressPolicy(holder.uid); })
      .and_then([&] { return ApplyAccount(holder); })
      .and_then([&] { return AwaitRights(holder); })
      .and_then([&] {
        return Send({"POST", AccountsPath() + "/" + AccountNameOf(holder) + "/token",
                     kube::DumpJson(wanted)});
      })
      .map([](const json& made) { return kube::TextOf(Field(made, "status", "token")); });
}

Result<std::vector<Holder>> Accounts::ListJobs() const {
  return Send({.path = AccountsPath()}).map([](const json& list) {
    std::vector<Holder> jobs;
    for (const json& account : kube::ItemsOf(Field(list, "items"))) {
      if (const auto job = JobOfAccount(kube::TextOf(Field(account, "metadata", "name"))))
        jobs.push_back(*job);
    }
    return jobs;
  });
}

// The account goes last, since it is what a later sweep would find.
Result<void> Accounts::Revoke(const Holder& holder) const {
  for (const std::string& collection :
       {PathOfUser(kRbacApi, holder.uid, "rolebindings"), AccountsPath()}) {
    const auto response = client_.Send({"DELETE", collection + "/" + AccountNameOf(holder)});
    if (!response.Ok() && response.status != 404) return Fail(response.Problem());
  }
  return {};
}

Result<void> Accounts::ApplyNamespace(std::uint32_t uid) const {
  const std::string name = NamespaceOfUser(config_.instance, uid);
  const kube::Response present = client_.Send({.path = "/api/v1/namespaces/" + name});
  if (!present.Ok() && present.status != 404) return Fail(present.Problem());
  if (present.Ok() &&
      ValueOf(kube::DecodeNamespace(kube::ParseJson(present.body).value_or(nullptr)).labels,
              names::kIssuer) != config_.instance) {
    return Fail(fmt::format(
        "namespace {} was not made by Berth: have an administrator delete it, or label it {}={}",
        name, names::kIssuer, config_.instance));
  }
  json ns = NewObject("v1", "Namespace", name);
  ns["metadata"]["labels"] = {{names::kIssuer, config_.instance},
                              {names::kProfile, config_.credentials.profile},
                              {names::kPodSecurity, config_.credentials.pod_security}};
  ns["metadata"]["annotations"][names::kUsers] = std::to_string(uid);
  return Apply("/api/v1/namespaces", ns);
}

Result<void> Accounts::ApplyEgressPolicy(std::uint32_t uid) const {
  const Profile& profile = config_.profiles.at(config_.credentials.profile);
  const EgressMode mode = profile.default_egress.empty()
                              ? EgressMode{"all"}
                              : profile.egress_modes.at(profile.default_egress);
  json policy = NewObject("networking.k8s.io/v1", "NetworkPolicy", "berth-egress");
  policy["spec"] = {
      {"podSelector", json::object()}, {"policyTypes", {"Egress"}}, {"egress", EgressRules(mode)}};
  return Apply(PathOfUser("/apis/networking.k8s.io/v1", uid, "networkpolicies"), policy);
}

Result<void> Accounts::ApplyAccount(const Holder& holder) const {
  const std::string name = AccountNameOf(holder);
  json binding = NewObject("rbac.authorization.k8s.io/v1", "RoleBinding", name);
  binding["roleRef"] = {
      {"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "ClusterRole"}, {"name", role_}};
  binding["subjects"] = json::array({{{"kind", "ServiceAccount"},
                                      {"name", name},
                                      {"namespace", NamespaceOfAccounts(config_.instance)}}});
  return Apply(AccountsPath(), NewObject("v1", "ServiceAccount", name)).and_then([&] {
    return Apply(PathOfUser(kRbacApi, holder.uid, "rolebindings"), binding);
  });
}

// A binding takes a moment to count, and a new namespace takes no pod until it has its own account.
Result<void> Accounts::AwaitRights(const Holder& holder) const {
  json review;
  review["spec"]["user"] = CallerNameOf(config_.instance, holder);
  review["spec"]["resourceAttributes"] = {
      {"namespace", NamespaceOfUser(config_.instance, holder.uid)},
      {"verb", "create"},
      {"resource", "pods"}};
  for (Duration pause(10); pause < Seconds(2); pause *= 2) {
    const auto answer = Send(
        {"POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", kube::DumpJson(review)});
    if (!answer) return Fail(answer.error());
    if (kube::IsTrue(Field(*answer, "status", "allowed")) &&
        Send({.path = PathOfUser("/api/v1", holder.uid, "serviceaccounts/default")}))
      return {};
    std::this_thread::sleep_for(pause);
  }
  return Fail("the namespace takes no pods yet");
}

Result<void> Accounts::Apply(const std::string& collection, const json& object) const {
  const std::string path = fmt::format("{}/{}?fieldManager=berth-issuer&force=true", collection,
                                       kube::TextOf(Field(object, "metadata", "name")));
  return Send({"PATCH", path, kube::DumpJson(object), "application/apply-patch+yaml"})
      .map([](const json&) {});
}

Result<json> Accounts::Send(const kube::Request& request) const {
  const kube::Response response = client_.Send(request);
  if (!response.Ok()) return Fail(response.Problem());
  // The parser's own message would quote the reply, which may hold a token.
  return kube::ParseJson(response.body).map_error([](const std::string&) {
    return std::string("the API server's reply is not JSON");
  });
}

std::string Accounts::AccountsPath() const {
  return fmt::format("/api/v1/namespaces/{}/serviceaccounts",
                     NamespaceOfAccounts(config_.instance));
}

std::string Accounts::PathOfUser(std::string_view api, std::uint32_t uid,
                                 std::string_view resource) const {
  return fmt::format("{}/namespaces/{}/{}", api, NamespaceOfUser(config_.instance, uid), resource);
}

}  // namespace berth::issuer
