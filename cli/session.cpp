#include "cli/session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/text.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

// From the widest search to the narrowest, as few users may list every ConfigMap. A role that
// names one ConfigMap allows a list that selects that name.
std::vector<std::string> StatusQueries(const std::string& berth_namespace, const std::string& own) {
  const std::string labelled = "?labelSelector=app.kubernetes.io%2Fcomponent%3Dberth-status";
  const std::string named = labelled + "&fieldSelector=metadata.name%3Dberth-status";
  if (!berth_namespace.empty()) {
    const std::string maps = CorePath(berth_namespace, "configmaps");
    return {maps + labelled, maps + named};
  }
  return {"/api/v1/configmaps" + labelled, "/api/v1/configmaps" + named,
          CorePath("berth-system", "configmaps") + named, CorePath(own, "configmaps") + labelled};
}

}  // namespace

Result<Session> Session::Open(const ConnectionFlags& flags) {
  for (const std::string& ns : {flags.ns, flags.berth_namespace}) {
    if (!ns.empty() && !text::IsDnsLabel(ns))
      return Fail(text::Quote(ns) + " is no namespace name");
  }
  auto client = kube::Connect(flags.kubeconfig, flags.context, kube::Caller::kPerson);
  if (!client) return Fail(client.error());
  Session session{std::move(*client), flags.ns, !flags.ns.empty()};
  if (session.ns.empty()) session.ns = session.client->DefaultNamespace();

  for (const std::string& query : StatusQueries(flags.berth_namespace, session.ns)) {
    const kube::Response response = session.client->Send({.path = query});
    if (response.status == 0 || response.status == 401) return Fail(response.Problem());
    const json list = kube::ParseJson(response.body).value_or(json());
    for (const json& map : kube::ItemsOf(Field(list, "items"))) {
      session.installations.push_back(ReadInstallation(TextOf(Field(map, "metadata", "namespace")),
                                                       kube::StringMapOf(Field(map, "data"))));
    }
    if (!session.installations.empty()) break;
  }
  return session;
}

Result<json> Session::Get(const std::string& path) const {
  const kube::Response response = client->Send({.path = path});
  if (!response.Ok()) return Fail(response.Problem());
  return kube::ParseJson(response.body);
}

Result<void> Session::List(const std::string& path,
                           const std::function<void(const json&)>& take) const {
  const std::string first =
      path + (path.find('?') == path.npos ? "?" : "&") + "limit=500&continue=";
  std::string next;
  do {
    const auto page = Get(first + kube::Escape(next));
    if (!page) return Fail(page.error());
    for (const json& item : kube::ItemsOf(Field(*page, "items"))) take(item);
    next = TextOf(Field(*page, "metadata", "continue"));
  } while (!next.empty());
  return {};
}

std::vector<json> Session::Events(const std::string& in, const std::string& fields,
                                  const std::string& labels) const {
  std::vector<json> events;
  const std::string path =
      CorePath(in, "events") + "?labelSelector=" + kube::Escape(labels) + "&fieldSelector=" +
      kube::Escape("involvedObject.kind=Pod" + (fields.empty() ? "" : "," + fields));
  if (!List(path, [&](const json& event) { events.push_back(event); })) return {};
  std::stable_sort(events.begin(), events.end(), [](const json& a, const json& b) {
    return Field(a, "metadata", "creationTimestamp") < Field(b, "metadata", "creationTimestamp");
  });
  return events;
}

std::string CorePath(const std::string& ns, std::string_view resource, const std::string& name) {
  return "/api/v1/" + (ns.empty() ? "" : "namespaces/" + kube::Escape(ns) + "/") +
         std::string(resource) + (name.empty() ? "" : "/" + kube::Escape(name));
}

}  // namespace berth::cli
