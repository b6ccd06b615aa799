#include "scheduler/core/gangs/free_seats.h"

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/gangs/ranks.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

// A job from before marks had terms can still be compared with what Slurm granted.
bool AgreesWithRecord(const Job& job, const JobRequest& request) {
  return (request.account.empty() || text::Lower(request.account) == text::Lower(job.account)) &&
         (request.partition.empty() ||
          text::Contains(text::Split(request.partition), job.partition));
}

bool IsLargeEnough(const Job& job, const Pod& pod, const JobRequest& request) {
  return Covers(job.per_node, NeedsOf(pod)) &&
         ReachOf(pod, request.confinement).FitsIn(Portion::Of(job.per_node)) &&
         request.gpus <= job.per_node.gpus;
}

// A member must leave the other shapes' seats alone. Only one that a rollout has resized has to
// take what will do.
std::vector<const Job*> FindComponents(const Allocation& allocation, const Pod& pod,
                                       const Plan& plan) {
  const std::vector<Job>& components = allocation.Record().components;
  const std::vector<ShapeTerms> shapes = ShapesIn(allocation.Mark().terms);
  const std::string terms = TermsOf(plan.request);
  const std::string size = DigestOfSize({plan.portion, plan.request.gpus});
  std::vector<const Job*> large_enough;
  for (std::size_t offset = 0; offset < std::min(shapes.size(), components.size()); ++offset) {
    const Job& component = components[offset];
    if (shapes[offset].terms != terms || !IsLargeEnough(component, pod, plan.request)) continue;
    if (shapes[offset].size == size) return {&component};
    if (plan.request.gpus > 0 || component.per_node.gpus == 0)
      large_enough.insert(large_enough.begin(), &component);
  }
  return large_enough;
}

}  // namespace

std::vector<const Job*> FindCarriers(const Allocation& allocation, const Pod& pod,
                                     const Plan& plan) {
  const Job& job = allocation.Record();
  const JobMark& mark = allocation.Mark();
  const JobRequest& request = plan.request;
  if (request.user_id != job.user_id) return {};
  if (job.IsHeterogeneous()) return FindComponents(allocation, pod, plan);
  const bool agrees = mark.terms.empty()
                          ? AgreesWithRecord(job, request)
                          : AgreesToTerms(mark.terms, job.per_node.gpus > 0, request);
  if (!agrees || !IsLargeEnough(job, pod, request)) return {};
  return {&job};
}

std::string WhyClosed(const Dependencies& deps, const Allocation& allocation,
                      const std::string& slurm_node) {
  const Job& job = allocation.Record();
  if (const std::string why = deps.context.placement.WhyUnheld(job); !why.empty())
    return "its " + why;
  const auto closure = FindClosure(deps.slurm, deps.nodes, job.On(slurm_node), slurm_node,
                                   deps.context.Now(), job.end);
  return closure ? explain::DescribeClosure(*closure, slurm_node) : "";
}

bool HasSeatFor(const Dependencies& deps, const Allocation& allocation, const PodPtr& pod,
                const Plan& plan) {
  const Job& job = allocation.Record();
  const std::vector<const Job*> carriers = FindCarriers(allocation, *pod, plan);
  if (job.nodes.empty() || carriers.empty()) return false;
  const std::size_t seats_a_node =
      (CountRanks(allocation) + job.nodes.size() - 1) / job.nodes.size();
  std::map<std::string, std::size_t> taken;
  for (const auto& [uid, seat] : allocation.seats.All()) ++taken[seat.slurm_node];
  return std::ranges::any_of(carriers.front()->nodes, [&](const std::string& node) {
    if (taken[node] >= seats_a_node || !WhyClosed(deps, allocation, node).empty()) return false;
    const Fit fit = deps.context.placement.Check(
        *pod, plan.request, node, allocation.devices.LeftFor(pod->uid, node, allocation.seats),
        carriers.front()->per_node.gpus);
    // What is left to do for its volumes and claims is done once it has the seat.
    return fit.verdict == Fit::Verdict::kFits || !fit.volume_steps.empty() ||
           !fit.devices.claims.empty();
  });
}

}  // namespace berth::core
