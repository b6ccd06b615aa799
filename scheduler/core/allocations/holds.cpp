#include "scheduler/core/allocations/holds.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace berth::core {
namespace {

// Whether a pod runs on the job, or may come to.
bool MayNeedHold(const Allocation& allocation) {
  using enum AllocationState;
  const bool may_yet_serve = allocation.Is(kSubmitting, kUnanswered, kUnclaimed);
  return !allocation.IsReleased() || (may_yet_serve && !allocation.IsOver());
}

}  // namespace

// A guard must outwait a change of leader before it concludes that Berth is down.
Seconds PatienceOfGuard(const SlurmSettings& settings) {
  return std::max(settings.kill_wait, Seconds(10));
}

std::vector<std::string> HoldVariablesOf(const Context& context, const SlurmSettings& settings,
                                         const WorkloadKey& key, const std::string& nonce,
                                         PlaceholderKind holder) {
  const Seconds patience = PatienceOfGuard(settings);
  const HoldKey& hold_key = context.hold_key;
  std::vector<std::string> variables{
      fmt::format("SPANK_BERTH_HOLD={}", fmt::join(context.config.placeholder.hold_endpoints, " ")),
      "SPANK_BERTH_KEY=" + key.value, fmt::format("SPANK_BERTH_WAIT={}", patience.count()),
      "SPANK_BERTH_NONCE=" + nonce,
      "SPANK_BERTH_RELEASE=" + DigestOfLine(hold_key.ReleaseSecret(key, nonce))};
  if (holder == PlaceholderKind::kBatch) {
    variables.push_back("SPANK_BERTH_START=" + hold_key.StartSecret(key, nonce));
    variables.push_back("SPANK_BERTH_PLUGINS=" + settings.plugin_folders);
  }
  return variables;
}

// A script repeats that it has started until a pod is bound, since the next leader must hear it
// too.
AnswerHold AnswerScript(const Context& context, const HoldAsked& asked,
                        const std::vector<Allocation*>& allocations) {
  const HoldQuery& query = asked.query;
  const std::string secret = context.hold_key.StartSecret(asked.key, query.nonce);
  const bool is_proven = IsSameProof(query.proof, ProofOfStart(secret, asked.id, query.started_on));
  AnswerHold answer{asked.request};
  for (Allocation* allocation : allocations) {
    if (!allocation->HasJob(asked.id)) continue;
    if (is_proven) allocation->HearOfScript(query.started_on);
    answer.released = answer.released || allocation->WasUsed();
  }
  if (answer.released && is_proven) answer.proof = ProofOfBinding(secret, asked.id);
  return answer;
}

AnswerHold AnswerGuard(const Context& context, const HoldAsked& asked,
                       const std::vector<Allocation*>& allocations) {
  const std::string& nonce = asked.query.nonce;
  bool released = true;
  bool known = false;
  bool submitting = false;
  bool guards_another = false;
  for (Allocation* allocation : allocations) {
    submitting = submitting || allocation->Is(AllocationState::kSubmitting);
    if (allocation->HasJob(asked.id)) {
      known = known || !allocation->Is(AllocationState::kUnclaimed, AllocationState::kEnded);
      released = released && !MayNeedHold(*allocation);
      allocation->HearFromNode();
    } else if (allocation->Nonce().empty() || allocation->Nonce() == nonce) {
      // A secret is made before its job has an id. So whoever has overheard a nonce could ask for
      // its secret under the id of a job that is over.
      guards_another = guards_another || MayNeedHold(*allocation);
    }
  }
  // The answer on its way may be this very job, granted and ready.
  AnswerHold answer{asked.request, released && (known || !submitting)};
  if (answer.released && !guards_another && !nonce.empty()) {
    answer.proof = context.hold_key.ReleaseSecret(asked.key, nonce);
  }
  return answer;
}

}  // namespace berth::core
