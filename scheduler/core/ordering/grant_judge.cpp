#include "scheduler/core/ordering/grant_judge.h"

#include <fmt/format.h>

#include "scheduler/core/explain/waits.h"

namespace berth::core {
namespace {

// True while only the reply to its submission describes the job, which is then read.
bool AwaitRecord(Allocation& allocation) {
  if (allocation.IsDescribed()) return false;
  allocation.WantSomeRead();
  return true;
}

}  // namespace

bool GrantJudge::AcceptsGrant(Allocation& allocation) {
  const Job& job = allocation.Record();
  if (const std::uint32_t user = allocation.Ordered()->request.user_id; job.user_id != user) {
    seeker_.Refuse(allocation, "it has the wrong owner", explain::WrongOwner(job, user));
    return false;
  }
  for (const std::string& name : job.nodes) {
    const SlurmNode* node = deps_.nodes.Find(name);
    if (!job.external || node == nullptr || node->external) continue;
    seeker_.GiveBack(
        allocation,
        fmt::format("it is external, so nothing would hold {}, which has a slurmd", name),
        Seconds(1));
    return false;
  }
  const std::span<const Order> ordered = allocation.Ordered()->Components();
  if (job.Components().size() != ordered.size()) {
    seeker_.GiveBack(allocation, "it has other components than were asked for", kRareRetry);
    return false;
  }
  for (const Job& component : job.Components()) {
    if (!AcceptsSize(allocation, component, ordered[component.offset])) return false;
  }
  // The reply to a submission does not tell which of several partitions the job runs in.
  if (job.partition.find(',') != std::string::npos && AwaitRecord(allocation)) return false;
  return AcceptsTerms(allocation);
}

bool GrantJudge::AcceptsSize(Allocation& allocation, const Job& job, const Order& order) {
  const bool shares_nodes = !order.parts.empty();
  const std::size_t nodes = shares_nodes ? order.request.min_nodes : order.pods.size();
  for (std::size_t member = 0; member < order.pods.size(); ++member) {
    const Pod& pod = *roster_.Find(order.pods[member]->uid)->Object();
    const NodeGrant needs = shares_nodes ? NeedsOf(order.request) : NeedsOf(pod);
    const bool outgrew_part =
        shares_nodes && !Portion::RequestedBy(pod).FitsIn(order.parts[member].portion);
    if (!outgrew_part) {
      if (job.per_node.cpus > 0 && Covers(job.per_node, needs) && job.nodes.size() >= nodes)
        continue;
      // The reply tells only a part of the grant.
      if (AwaitRecord(allocation)) return false;
    }
    if (outgrew_part || !Covers(NeedsOf(order.request), needs)) {
      seeker_.GiveBack(allocation, "the pod was resized", kSoonRetry);
    } else {
      seeker_.Refuse(allocation, "it is too small", explain::GrantTooSmall(job, pod, needs, nodes));
    }
    return false;
  }
  return true;
}

bool GrantJudge::AcceptsTerms(Allocation& allocation) {
  const Context& context = deps_.context;
  if (const std::string why = context.placement.WhyUnheld(allocation.Record()); !why.empty()) {
    seeker_.Refuse(allocation, "nothing would hold its nodes", explain::GrantUnheld(why));
    return false;
  }
  const std::span<const Job> granted = allocation.Record().Components();
  const std::span<const Order> ordered = allocation.Ordered()->Components();
  for (std::size_t offset = 0; offset < std::min(granted.size(), ordered.size()); ++offset) {
    for (const PodPtr& pod : ordered[offset].pods) {
      const auto judged =
          JudgeGranted(context.config, *pod, context.NamespaceLabelsOf(*pod), granted[offset]);
      if (judged) continue;
      seeker_.Refuse(allocation, "policy does not allow it",
                     explain::GrantForbidden(judged.error()));
      return false;
    }
  }
  return true;
}

}  // namespace berth::core
