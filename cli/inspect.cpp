#include <future>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/owners.h"
#include "bridge/kube/watch.h"
#include "bridge/model/annotations.h"
#include "bridge/policy/resolve.h"
#include "bridge/policy/text.h"
#include "cli/commands.h"
#include "cli/pod_view.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

// Prints each pod once, and again whenever its row changes.
class QueuePrinter {
 public:
  QueuePrinter(const Session& session, const QueueFlags& flags)
      : session_(session), flags_(flags), table_(flags.all_namespaces) {}

  void Take(const json& object) {
    const Pod pod = kube::DecodePod(object);
    if (!IsBerthPod(pod, session_.installations)) return;
    current_[pod.FullName()] =
        ViewOf(object, InstallationOf(pod, session_.installations), ReadOwners(pod));
  }

  void BeginList() { current_.clear(); }

  void EndList() {
    for (const auto& [name, view] : current_) table_.Fit(view);
    if (!flags_.watch && flags_.output == "json") {
      json items = json::array();
      for (const auto& [name, view] : current_) items.push_back(ToJson(view));
      std::cout << json{{"items", items}}.dump(2, ' ', false, json::error_handler_t::replace)
                << "\n";
      return;
    }
    if (current_.empty() && !flags_.watch) {
      Say("no pods for Slurm" + (flags_.all_namespaces ? "" : " in namespace " + session_.ns));
      return;
    }
    if (!std::exchange(headed_, true) && flags_.output != "json") std::cout << table_.Header();
    // Pods may have gone while the watch was broken.
    for (const auto& [name, view] : std::map(printed_)) Print(name);
    for (const auto& [name, view] : current_) Print(name);
    std::cout.flush();
  }

  void Change(const json& object, bool deleted) {
    const std::string name = kube::DecodePod(object).FullName();
    if (deleted) {
      current_.erase(name);
    } else {
      Take(object);
    }
    Print(name);
    std::cout.flush();
  }

 private:
  void Print(const std::string& name) {
    PodView view;
    if (current_.contains(name)) {
      view = current_.at(name);
      if (std::exchange(printed_[name], view) == view) return;
    } else if (auto gone = printed_.extract(name)) {
      view = std::move(gone.mapped());
      view.state = "Deleted";
    } else {
      return;
    }
    table_.Fit(view);
    std::cout << (flags_.output == "json" ? kube::DumpJson(ToJson(view)) + "\n" : table_.Row(view));
  }

  OwnersAnnotations ReadOwners(const Pod& pod) {
    if (pod.labels.contains(names::kPodGroup) || pod.labels.contains(names::kLwsName))
      return std::nullopt;
    std::vector<StringMap> all;
    for (auto owner = pod.controller;
         owner && owner->HandsDownSettings() && all.size() < kMostOwners;) {
      auto [entry, is_new] = owners_.try_emplace(owner->uid);
      if (is_new) {
        const auto object = session_.Get(kube::PathOfOwner(pod.ns, *owner));
        if (object) entry->second = Field(*object, "metadata");
      }
      if (entry->second.is_null()) return std::nullopt;
      all.push_back(kube::StringMapOf(Field(entry->second, "annotations")));
      owner = kube::ControllerOf(entry->second);
    }
    return all;
  }

  const Session& session_;
  const QueueFlags& flags_;
  QueueTable table_;
  bool headed_ = false;
  std::map<std::string, PodView> current_;
  std::map<std::string, PodView> printed_;
  std::map<std::string, json> owners_;  // The metadata of each, by uid.
};

void PrintEvents(std::string_view heading, const std::vector<json>& events) {
  constexpr std::size_t kMost = 5;
  if (!events.empty()) std::cout << heading << "\n";
  for (std::size_t i = events.size() - std::min(events.size(), kMost); i < events.size(); ++i) {
    std::cout << "  " << Printable(TextOf(Field(events[i], "reason"))) << ": "
              << Printable(TextOf(Field(events[i], "message"))) << "\n";
  }
}

}  // namespace

Result<int> Queue(const Session& session, const QueueFlags& flags) {
  QueuePrinter printer(session, flags);
  std::promise<Result<int>> outcome;
  auto ended = outcome.get_future();
  bool over = false;
  bool listed = false;
  const auto end = [&](Result<int> result) {
    if (!std::exchange(over, true)) outcome.set_value(std::move(result));
  };
  const auto watch = kube::StartWatch(
      *session.client, flags.all_namespaces ? "/api/v1/pods" : CorePath(session.ns, "pods"),
      {.on_listing = [&] { printer.BeginList(); },
       .on_item = [&](const json& pod) { printer.Take(pod); },
       .on_listed =
           [&] {
             listed = true;
             if (!over) printer.EndList();
             if (!flags.watch) end(0);
           },
       .on_changed =
           [&](const json& pod) {
             if (!over) printer.Change(pod, false);
           },
       .on_deleted =
           [&](const json& pod) {
             if (!over) printer.Change(pod, true);
           },
       .on_health =
           [&](const kube::Response& response) {
             if (over || response.Ok() || response.status == 410) return;
             if (!listed || response.status == 401 || response.status == 403) {
               end(Fail(response.Problem()));
             } else {
               Say("trying again: " + response.Problem());
             }
           }});
  return ended.get();
}

Result<int> Why(const Session& session, std::string name) {
  if (name.starts_with("pod/") || name.starts_with("pods/")) name.erase(0, name.find('/') + 1);
  if (!text::IsDnsName(name)) {
    return Fail(text::Quote(name) + " is no pod name; give a namespace with -n");
  }
  const kube::Response response =
      session.client->Send({.path = CorePath(session.ns, "pods", name)});
  if (response.status == 404) {
    const auto events = session.Events(session.ns, "involvedObject.name=" + name);
    if (events.empty()) return Fail("there is no pod " + name + " in namespace " + session.ns);
    PrintEvents("Pod " + session.ns + "/" + name + " is gone. Its last events:", events);
    return 0;
  }
  if (!response.Ok()) return Fail(response.Problem());
  const auto object = kube::ParseJson(response.body);
  if (!object) return Fail(object.error());

  const Pod pod = kube::DecodePod(*object);
  if (!IsBerthPod(pod, session.installations)) {
    std::vector<std::string> berths;
    for (const Installation& installation : session.installations) {
      berths.push_back(text::Join(installation.scheduler_names, " or "));
    }
    std::cout << "Pod " << pod.FullName() << " names the scheduler " << pod.scheduler_name
              << ", so Slurm does not place it. For that, create it with spec.schedulerName: "
              << (berths.empty() ? "slurm-scheduler" : Printable(text::Join(berths, " or ")))
              << ".\n";
    return 0;
  }
  const PodView view = ViewOf(*object);
  std::cout << Explain(view);
  auto warnings = session.Events(session.ns, "type=Warning,involvedObject.uid=" + pod.uid.value);
  std::erase_if(warnings, [&](const json& event) {
    return Field(event, "reason") == "FailedScheduling" || Field(event, "message") == view.message;
  });
  PrintEvents("Warnings:", warnings);
  return 0;
}

std::vector<std::string> NamesAt(const Session& session, const std::string& path) {
  const json list = session.Get(path + "?limit=500").value_or(json());
  std::vector<std::string> names;
  for (const json& item : kube::ItemsOf(Field(list, "items"))) {
    names.push_back(TextOf(Field(item, "metadata", "name")));
  }
  return names;
}

}  // namespace berth::cli
