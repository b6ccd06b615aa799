#include "bridge/model/job.h"

#include <tuple>

namespace berth {
namespace {

// Higher for the component that says more of why the whole does not run. When one fails or is
// preempted, Slurm or Berth completes or cancels the others.
auto WeightOf(const Job& component) {
  const bool has_reason = !component.reason.empty();
  return std::tuple(component.state != JobState::kRunning, component.state,
                    has_reason && !component.hindrance.WaitsForNodes(), has_reason);
}

void AddComponent(const Job& component, Job& whole) {
  whole.node_count += component.node_count;
  whole.total += component.total;
  whole.nodes.insert(whole.nodes.end(), component.nodes.begin(), component.nodes.end());
  whole.cores.insert(whole.cores.end(), component.cores.begin(), component.cores.end());
  if (!component.gres.empty()) {
    whole.gres.resize(whole.nodes.size() - component.nodes.size());
    whole.gres.insert(whole.gres.end(), component.gres.begin(), component.gres.end());
  }
  whole.start = whole.start && component.start ? std::max(whole.start, component.start)
                                               : std::optional<Time>();
  if (component.end) whole.end = std::min(whole.end.value_or(Time::max()), *component.end);
  whole.starting |= component.starting;
  whole.completing |= component.completing;
  whole.has_time_limit |= component.has_time_limit;
  whole.preempting |= component.preempting;
  whole.requeued |= component.requeued;
}

}  // namespace

// The leader comes last: it has the most nodes, as a rule, and need not be searched.
std::size_t Job::OffsetOf(const std::string& node) const {
  for (std::size_t index = 1; index < components.size(); ++index) {
    if (std::ranges::count(components[index].nodes, node) > 0) return index;
  }
  return 0;
}

Job JoinComponents(std::vector<Job> components) {
  if (components.size() == 1) return std::move(components.front());
  std::ranges::sort(components, {}, &Job::offset);
  Job whole = components.front();
  for (const Job& component : std::span(components).subspan(1)) AddComponent(component, whole);
  if (!whole.gres.empty()) whole.gres.resize(whole.nodes.size());

  const Job& telling = *std::ranges::max_element(components, {}, WeightOf);
  whole.state = telling.state;
  whole.fault = telling.fault;
  whole.reason = telling.reason;
  whole.remark = telling.remark;
  whole.hindrance = telling.hindrance;
  if (whole.state == JobState::kPending) whole.partition = telling.partition;
  // If one component fails to start, Slurm puts the others back, and does not count that.
  whole.requeued |= whole.state == JobState::kPending && whole.completing;
  whole.components = std::move(components);
  return whole;
}

}  // namespace berth
