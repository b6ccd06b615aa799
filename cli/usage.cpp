#include <fmt/core.h>

#include <set>

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "cli/commands.h"
#include "cli/viewer.h"

namespace berth::cli {
namespace {

using nlohmann::json;

// What some pods request.
struct Demand {
  std::uint64_t pods = 0;
  Portion portion;
  std::uint64_t gpus = 0;

  void Add(const Pod& pod) {
    const std::uint64_t counted = GpusAmong(pod.requests);
    ++pods;
    portion = portion + Portion::RequestedBy(pod);
    // The GPUs of a claim show only in the indexes.
    gpus +=
        counted > 0 ? counted : text::Split(ValueOf(pod.annotations, names::kGpuIndexes)).size();
  }
  double Cpus() const { return static_cast<double>(portion.millicpus) / Portion::kMillicpusInCpu; }
};

struct Holding {
  Demand placed;
  Demand waiting;
  Tres held;
  std::set<std::string> jobs;

  void Add(const Pod& pod, const PodView& view) {
    if (pod.node_name.empty()) return waiting.Add(pod);
    placed.Add(pod);
    const bool is_first_of_job = jobs.insert(view.job_id).second;
    if (const auto mark = ReadPodMark(pod); mark && mark->granted) {
      if (is_first_of_job) held += mark->granted->total;
      return;
    }
    // An earlier release bound it, and asked Slurm for about this much.
    Demand own;
    own.Add(pod);
    held += {own.portion.Cpus(), own.portion.Mebibytes(), own.gpus};
  }
};

const std::string& ValueFor(const std::string& key, const PodView& view) {
  return key == "namespace" ? view.ns : key == "user" ? view.user : view.account;
}

json DemandAsJson(const Demand& demand) {
  return {{"pods", demand.pods},
          {"cpus", demand.Cpus()},
          {"memoryMiB", demand.portion.Mebibytes()},
          {"gpus", demand.gpus}};
}

void PrintUsageAsJson(const std::vector<std::string>& keys,
                      const std::map<Cells, Holding>& holdings) {
  json items = json::array();
  for (const auto& [values, it] : holdings) {
    json item{{"requested", DemandAsJson(it.placed)},
              {"waiting", DemandAsJson(it.waiting)},
              {"held",
               {{"jobs", it.jobs.size()},
                {"cpus", it.held.cpus},
                {"memoryMiB", it.held.memory_mib},
                {"gpus", it.held.gpus}}}};
    for (std::size_t i = 0; i < keys.size(); ++i) {
      item[keys[i]] = keys[i] == "user" ? NumberOrNull(values[i]) : TextOrNull(values[i]);
    }
    items.push_back(std::move(item));
  }
  PrintJson({{"items", items}});
}

void PrintUsage(Cells headings, const std::map<Cells, Holding>& holdings) {
  for (std::string& heading : headings) std::ranges::transform(heading, heading.begin(), ::toupper);
  headings.insert(headings.end(), {"PODS", "CPUS(REQ/HELD)", "MEMORY(REQ/HELD)", "GPUS(REQ/HELD)",
                                   "WAITING", "WAITING-FOR"});
  std::vector<Cells> rows;
  for (const auto& [values, it] : holdings) {
    const Demand& waiting = it.waiting;
    Cells& row = rows.emplace_back(values);
    row.insert(
        row.end(),
        {std::to_string(it.placed.pods), fmt::format("{}/{}", it.placed.Cpus(), it.held.cpus),
         FormatMemory(it.placed.portion.Mebibytes()) + "/" + FormatMemory(it.held.memory_mib),
         fmt::format("{}/{}", it.placed.gpus, it.held.gpus), std::to_string(waiting.pods),
         waiting.pods == 0 ? ""
                           : fmt::format("cpu={},mem={},gpu={}", waiting.Cpus(),
                                         FormatMemory(waiting.portion.Mebibytes()), waiting.gpus)});
  }
  PrintTable(std::move(headings), rows);
}

}  // namespace

Result<int> Usage(const Session& session, const ReportFlags& flags) {
  Viewer viewer(session);
  std::map<Cells, Holding> holdings;
  const auto listed = session.List(PodsPath(session, flags), [&](const json& object) {
    const Pod pod = kube::DecodePod(object);
    const auto view = pod.Finished() ? std::nullopt : viewer.View(pod, object);
    if (!view) return;
    Cells values;
    for (const std::string& key : flags.by) values.push_back(ValueFor(key, *view));
    holdings[values].Add(pod, *view);
  });
  if (!listed) return Fail(DescribeListFailure(flags, listed.error()));
  if (flags.json) {
    PrintUsageAsJson(flags.by, holdings);
  } else if (holdings.empty()) {
    Say("no pods for Slurm run or wait" +
        (flags.all_namespaces ? "" : " in namespace " + session.ns));
  } else {
    PrintUsage(flags.by, holdings);
  }
  return 0;
}

}  // namespace berth::cli
