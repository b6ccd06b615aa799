#include "scheduler/core/pods/limiter.h"

#include <algorithm>

#include "scheduler/core/explain/limits.h"

namespace berth::core {
namespace {

// The entry for the limit that the container is under, if Berth set that. Anybody can write such
// an entry, and gains no more by it than the cores of their own job.
const NewLimit* FindBerthsLimit(const std::vector<NewLimit>& record, const Container& container,
                                const Metered& resource) {
  const std::int64_t own = container.limits.*resource.amount;
  const NewLimit* of_pod = nullptr;
  for (const NewLimit& it : record) {
    if (it.resource != &resource) continue;
    if (it.container == container.name && it.amount == own) return &it;
    if (it.container.empty() && own == 0) of_pod = &it;
  }
  return of_pod;
}

}  // namespace

void Limiter::Ask(const WorkloadKey& key, const PodPtr& pod, std::vector<NewLimit> limits) {
  if (!context_.TryBegin(key, write_)) return;
  asked_ = limits;
  context_.Ask(LimitPod{pod, std::move(limits)});
}

// Success counts as a failure too: if another write is needed, somebody has undone this one.
void Limiter::Handle(const PodLimited& event) {
  const bool is_conflict = !event.now && event.now.error().kind == ApiError::Kind::kConflict;
  write_.Fail(context_.Now(), is_conflict ? Duration(20) : Duration(500), Seconds(30),
              std::hash<PodUid>()(event.asked.pod->uid));
  if (event.now) {
    refusal_.clear();
  } else if (!is_conflict && event.now.error().kind != ApiError::Kind::kNoAnswer) {
    refusal_ = event.now.error().message;
  }
}

void Limiter::Describe(const Pod& pod, PodMark& mark) const {
  std::vector<NewLimit> record = ReadLimits(ValueOf(pod.annotations, names::kLimits));
  record.insert(record.end(), asked_.begin(), asked_.end());
  for (const Container& container : pod.containers) {
    const NewLimit* memory = FindBerthsLimit(record, container, kMeteredMemory);
    if (memory != nullptr && memory->was == 0) mark.limited.push_back(container.name);
    const NewLimit* cpu = FindBerthsLimit(record, container, kMeteredCpu);
    if (cpu != nullptr && mark.pinning) mark.pinning->bursts[container.name] = cpu->was;
  }
}

void ReportMemoryKill(Context& context, const Pod& before, const PodPtr& after) {
  const auto& kill = after->memory_kill;
  if (!kill || (before.memory_kill && *before.memory_kill == *kill)) return;
  const auto mark = ReadPodMark(*after);
  if (!mark || std::ranges::count(mark->limited, kill->container) == 0) return;
  context.Warn(after, "MemoryLimitReached",
               explain::KilledAtLimit(*after, kill->container, mark->job));
}

}  // namespace berth::core
