#include "bridge/policy/limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/model/quantity.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

// For a container that requests nothing and cannot share a limit with the others.
constexpr Portion kLeastOfContainer{100, 128 * Portion::kBytesInMib};
// The kubelet raises any lower quota to this.
constexpr std::int64_t kLeastMillicpus = 10;
constexpr std::string_view kWholePod = "*";

bool RunsThroughout(const Container& container) { return container.role != ContainerRole::kInit; }

bool HasSidecars(const Pod& pod) {
  return std::ranges::count_if(pod.containers, RunsThroughout) > 1;
}

// What the containers may have together: `needed`, and what Slurm would book with it anyway.
std::int64_t BudgetFor(Portion needed, const Pod& pod, const Metered& resource,
                       const LimitRules& rules) {
  if (&resource != &kMeteredCpu) return needed.bytes;
  if (!rules.whole_cpus) return std::max(needed.millicpus, kLeastMillicpus);
  return (needed + pod.overhead).Cpus() * Portion::kMillicpusInCpu - pod.overhead.millicpus;
}

// Each gets its request, and the first main one what is left over too.
void LimitEachContainer(const Pod& pod, Portion booked, const Metered& resource,
                        const LimitRules& rules, std::vector<NewLimit>& changes) {
  const auto amount = resource.amount;
  const std::int64_t least = HasSidecars(pod) ? kLeastOfContainer.*amount : 1;
  std::vector<Container> sized = pod.containers;
  std::int64_t running = 0;
  for (Container& it : sized) {
    if (it.limits.*amount == 0)
      it.limits.*amount = it.requests.*amount > 0 ? it.requests.*amount : least;
    if (RunsThroughout(it)) running += it.limits.*amount;
  }
  const std::int64_t budget =
      BudgetFor(Widest(booked - pod.overhead, PeakOf(sized)), pod, resource, rules);
  std::int64_t spare = budget - running;
  std::int64_t started = 0;
  for (std::size_t i = 0; i < sized.size(); ++i) {
    std::int64_t limit = sized[i].limits.*amount;
    if (pod.containers[i].limits.*amount == 0) {
      if (sized[i].role == ContainerRole::kInit) limit = budget - started;
      if (sized[i].role == ContainerRole::kMain) limit += std::exchange(spare, 0);
      changes.push_back({sized[i].name, &resource, limit});
    }
    if (RunsThroughout(sized[i])) started += limit;
  }
}

bool WouldBeGuaranteed(const Pod& pod) {
  if (pod.pod_limits != Portion())
    return pod.pod_limits == Portion::RequestedBy(pod) - pod.overhead;
  return std::ranges::all_of(pod.containers, [](const Container& it) {
    return it.limits == it.requests && it.limits.millicpus > 0 && it.limits.bytes > 0;
  });
}

// Kubernetes compares bytes, and the kernel only pages.
NewLimit OneMoreByte(const Pod& pod) {
  const bool of_pod = pod.pod_limits != Portion();
  const std::int64_t bytes = (of_pod ? pod.pod_limits : pod.containers.back().limits).bytes;
  return {of_pod ? "" : pod.containers.back().name, &kMeteredMemory, bytes + 1, bytes};
}

std::optional<std::int64_t> ReadAmount(const Metered& resource, std::string_view text) {
  const auto quantity = ParseQuantity(text);
  if (!quantity || quantity->milli < 0) return std::nullopt;
  return Portion::Among({{std::string(resource.name), *quantity}}).*resource.amount;
}

std::optional<NewLimit> ReadLimit(std::string_view entry) {
  const std::vector<std::string> words = text::Split(entry, ":=/");
  if (words.size() < 3 || words.size() > 4) return std::nullopt;
  const auto* resource = std::ranges::find(kAllMetered, words[1], &Metered::name);
  if (resource == std::end(kAllMetered) || (words[0] != kWholePod && !text::IsDnsLabel(words[0])))
    return std::nullopt;
  const auto amount = ReadAmount(**resource, words[2]);
  const auto was = ReadAmount(**resource, words.size() == 4 ? words[3] : "0");
  if (!amount || !was) return std::nullopt;
  return NewLimit{words[0] == kWholePod ? "" : words[0], *resource, *amount, *was};
}

}  // namespace

std::vector<NewLimit> PlanLimits(const Pod& pod, Portion booked, const LimitRules& rules) {
  // Kubernetes cannot yet resize a pod that has limits as a whole, so one container gets its own.
  const bool as_a_whole = rules.has_pod_limits && (HasSidecars(pod) || pod.pod_limits != Portion());
  std::vector<NewLimit> changes;
  for (const Metered* resource : kAllMetered) {
    if (!resource->IsUnder(rules.confinement) || IsLimited(pod, *resource)) continue;
    // No node has that much, as the filters will say.
    if (booked.*resource->amount >= Portion::kMost) continue;
    if (!as_a_whole) {
      LimitEachContainer(pod, booked, *resource, rules, changes);
      continue;
    }
    const Portion needed = Widest(booked - pod.overhead, PeakOf(pod.containers));
    changes.push_back({"", resource, BudgetFor(needed, pod, *resource, rules)});
  }
  if (changes.empty()) return {};
  Pod limited = pod;
  std::vector<NewLimit> record;
  ApplyLimits(changes, limited, record);
  if (WouldBeGuaranteed(limited)) ApplyLimits({OneMoreByte(limited)}, limited, record);
  return record;
}

std::vector<NewLimit> ShedCpuLimits(const Pod& pod, Portion booked) {
  std::vector<NewLimit> changes;
  if (pod.pod_limits.millicpus > 0 || ReachOf(pod, Confinement::kCpu).millicpus <= booked.millicpus)
    return {};
  for (const Container& it : pod.containers) {
    if (it.limits.millicpus > it.requests.millicpus)
      changes.push_back({it.name, &kMeteredCpu, 0, it.limits.millicpus});
  }
  return changes;
}

void ApplyLimits(const std::vector<NewLimit>& changes, Pod& pod, std::vector<NewLimit>& record) {
  for (const NewLimit& change : changes) {
    const auto container = std::ranges::find(pod.containers, change.container, &Container::name);
    Portion& limits = container == pod.containers.end() ? pod.pod_limits : container->limits;
    limits.*change.resource->amount = change.amount;
    const auto earlier = std::ranges::find_if(record, [&](const NewLimit& it) {
      return it.container == change.container && it.resource == change.resource;
    });
    if (earlier == record.end()) {
      record.push_back(change);
    } else {
      earlier->amount = change.amount;
    }
  }
}

std::string FormatLimits(const std::vector<NewLimit>& record) {
  std::vector<std::string> entries;
  for (const auto& [container, resource, amount, was] : record) {
    entries.push_back(fmt::format("{}:{}={}", container.empty() ? kWholePod : container,
                                  resource->name, FormatQuantity(resource->AsQuantity(amount))));
    if (was > 0) entries.back() += "/" + FormatQuantity(resource->AsQuantity(was));
  }
  return text::Join(entries, ",");
}

std::vector<NewLimit> ReadLimits(std::string_view annotation) {
  std::vector<NewLimit> record;
  for (const std::string& entry : text::Split(annotation)) {
    if (auto limit = ReadLimit(entry)) record.push_back(std::move(*limit));
  }
  return record;
}

}  // namespace berth
