#include <future>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/watch.h"
#include "bridge/policy/text.h"
#include "cli/commands.h"
#include "cli/viewer.h"

namespace berth::cli {
namespace {

using nlohmann::json;

Cells QueueHeadings(bool with_namespace) {
  const Cells all{"NAMESPACE", "NAME",   "JOBID",          "PARTITION", "USER",
                  "STATE",     "REASON", "EXPECTED-START", "NODE"};
  return {all.begin() + (with_namespace ? 0 : 1), all.end()};
}

Cells QueueRow(const PodView& view, bool with_namespace) {
  constexpr std::size_t kLongestReason = 60;
  std::string reason = view.reason.empty() ? view.message : view.reason;
  if (reason.size() > kLongestReason) reason = reason.substr(0, kLongestReason - 3) + "...";
  const Cells all{view.ns,    view.name, view.job_id,         view.partition, view.user,
                  view.state, reason,    view.expected_start, view.node};
  return {all.begin() + (with_namespace ? 0 : 1), all.end()};
}

// Prints each pod once, and again whenever its row changes.
class QueuePrinter {
 public:
  QueuePrinter(const Session& session, const ReportFlags& flags)
      : session_(session), flags_(flags), table_(QueueHeadings(flags.all_namespaces)) {}

  void Take(const json& object) { Take(kube::DecodePod(object), object); }

  void Take(const Pod& pod, const json& object) {
    if (const auto view = viewer_.View(pod, object)) current_[pod.FullName()] = *view;
  }

  void BeginList() { current_.clear(); }

  void EndList() {
    for (const auto& [name, view] : current_) table_.Fit(QueueRow(view, flags_.all_namespaces));
    if (!flags_.watch && flags_.json) {
      json items = json::array();
      for (const auto& [name, view] : current_) items.push_back(ToJson(view));
      return PrintJson({{"items", items}});
    }
    if (current_.empty() && !flags_.watch) {
      Say("no pods for Slurm" + (flags_.all_namespaces ? "" : " in namespace " + session_.ns));
      return;
    }
    if (!std::exchange(headed_, true) && !flags_.json) std::cout << table_.Header();
    // Pods may have gone while the watch was broken.
    for (const auto& [name, view] : std::map(printed_)) Print(name);
    for (const auto& [name, view] : current_) Print(name);
    std::cout.flush();
  }

  void Change(const json& object, bool deleted) {
    const Pod pod = kube::DecodePod(object);
    const std::string name = pod.FullName();
    if (deleted) {
      current_.erase(name);
    } else {
      Take(pod, object);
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
    table_.Fit(QueueRow(view, flags_.all_namespaces));
    std::cout << (flags_.json ? kube::DumpJson(ToJson(view)) + "\n"
                              : table_.Line(QueueRow(view, flags_.all_namespaces)));
  }

  const Session& session_;
  const ReportFlags& flags_;
  Viewer viewer_{session_};
  Table table_;
  bool headed_ = false;
  std::map<std::string, PodView> current_;
  std::map<std::string, PodView> printed_;
};

}  // namespace

Result<int> Queue(const Session& session, const ReportFlags& flags) {
  QueuePrinter printer(session, flags);
  std::promise<Result<int>> outcome;
  auto ended = outcome.get_future();
  bool over = false;
  bool listed = false;
  const auto end = [&](Result<int> result) {
    if (!std::exchange(over, true)) outcome.set_value(std::move(result));
  };
  const auto watch =
      kube::StartWatch(*session.client, PodsPath(session, flags),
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
                                end(Fail(DescribeListFailure(flags, response.Problem())));
                              } else {
                                Say("trying again: " + response.Problem());
                              }
                            }});
  return ended.get();
}

std::string PodsPath(const Session& session, const ReportFlags& flags) {
  return CorePath(flags.all_namespaces ? "" : session.ns, "pods") +
         (flags.selector.empty() ? "" : "?labelSelector=" + kube::Escape(flags.selector));
}

std::string DescribeListFailure(const ReportFlags& flags, const std::string& problem) {
  if (flags.selector.empty()) return problem;
  return "cannot list pods with -l " + text::Quote(flags.selector) + ": " + problem;
}

}  // namespace berth::cli
