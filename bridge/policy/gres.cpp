#include "bridge/policy/gres.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bridge/policy/text.h"

namespace berth {
namespace {

// The GPU classes that the pod confines itself to; empty when it would take any.
std::set<std::string> GpuClassesOf(const Pod& pod) {
  if (const auto selected = ValueOf(pod.node_selector, names::kGpuClass); !selected.empty()) {
    return {std::string(selected)};
  }
  std::set<std::string> classes;
  if (!pod.required_node_affinity) return classes;
  for (const NodeSelectorTerm& term : *pod.required_node_affinity) {
    const auto rule = std::find_if(term.expressions.begin(), term.expressions.end(), [](auto& r) {
      return r.key == names::kGpuClass && r.op == Requirement::Operator::kIn;
    });
    if (rule == term.expressions.end()) return {};
    classes.insert(rule->values.begin(), rule->values.end());
  }
  return classes;
}

// With a choice of types Slurm is asked for none, and the node filters keep to the classes.
std::string GpuTypeOf(const Config& config, const Pod& pod, Findings& findings) {
  std::set<std::string_view> types;
  for (const std::string& gpu_class : GpuClassesOf(pod)) {
    const std::string_view type = ValueOf(config.scheduler.gpu_types, gpu_class);
    if (type.empty()) {
      findings.warnings.push_back(
          fmt::format("GPU class {} is not in Berth's scheduler.gpuTypes, so Slurm is asked for "
                      "GPUs of no particular type",
                      text::Quote(gpu_class)));
      return "";
    }
    types.insert(type);
  }
  return types.size() == 1 ? std::string(*types.begin()) : "";
}

Gres GpusOf(const Pod& pod, const Surroundings& surroundings) {
  Gres gpus{.count = GpusAmong(pod.requests)};
  for (const Gres& claimed : surroundings.device_gres) {
    if (claimed.name != kGpuGres) continue;
    gpus.count += claimed.count;
    gpus.type = claimed.type;
  }
  return gpus;
}

// An annotation may name the same GRES as a claim, to give it a type or a larger count.
std::vector<std::string> OtherGres(std::vector<Gres> listed, const Surroundings& surroundings) {
  for (const Gres& claimed : surroundings.device_gres) {
    const auto same = std::ranges::find(listed, claimed.name, &Gres::name);
    if (same == listed.end()) {
      listed.push_back(claimed);
    } else {
      same->count = std::max(same->count, claimed.count);
    }
  }
  std::vector<std::string> others;
  for (const Gres& gres : listed) {
    if (gres.name != kGpuGres) others.push_back(FormatGres(gres));
  }
  return others;
}

bool GetsExactGpus(const Config& config, const Surroundings& surroundings,
                   const JobRequest& request) {
  return config.gpus.assignment == GpuAssignment::kDra ||
         (surroundings.gets_exact_gpus && surroundings.gets_exact_gpus(request));
}

}  // namespace

void SizeGres(const Config& config, const Pod& pod, const std::string& annotation,
              const Surroundings& surroundings, JobRequest& request, Findings& findings) {
  const Gres gpus = GpusOf(pod, surroundings);
  if (gpus.count > kMostGpus) {
    findings.problems.push_back(
        fmt::format("the pod requests {} GPUs: lower it to at most {}", gpus.count, kMostGpus));
  }
  request.gpus = std::min<std::uint64_t>(gpus.count, kMostGpus);
  const std::vector<Gres> listed = ParseGres(annotation).value_or(std::vector<Gres>());
  request.other_gres = OtherGres(listed, surroundings);
  for (const Gres& gres : listed) {
    if (gres.name != kGpuGres) continue;
    request.gpus = std::max<std::uint64_t>(request.gpus, gres.count);
    if (request.gpus > 0) request.gpu_type = gres.type;
  }
  if (request.gpus == 0) return;

  // A MIG profile says more than the class of the GPU that it is cut from.
  const std::string type = gpus.type.empty() ? GpuTypeOf(config, pod, findings) : gpus.type;
  if (request.gpu_type.empty()) request.gpu_type = type;
  if (gpus.type.empty() && !type.empty() && type != request.gpu_type) {
    findings.problems.push_back(
        fmt::format("annotation {} asks for GPU type {} but {} selects {}: remove one of them",
                    KeyOf(Setting::kGres), request.gpu_type, names::kGpuClass, type));
  }
  request.exact_gpus = gpus.count > 0 && GetsExactGpus(config, surroundings, request);
  request.all_gpus = config.gpus.assignment == GpuAssignment::kAuto && !request.exact_gpus &&
                     GpusAmong(pod.requests) > 0;
}

}  // namespace berth
