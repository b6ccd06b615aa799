#include "scheduler/core/allocations/amendments.h"

namespace berth::core {

void Amendments::Begin(Order revised, AmendJob action) {
  call_.Begin();
  revised_ = std::make_unique<Order>(std::move(revised));
  for (const Amendment& it : action.amendments)
    in_doubt_.insert(it.settings.begin(), it.settings.end());
  context_.Ask(std::move(action));
}

std::unique_ptr<Order> Amendments::Handle(const JobAmended& event) {
  std::unique_ptr<Order> revised = std::move(revised_);
  const bool refused = !event.result && event.result.error().kind == SlurmError::Kind::kRefused;
  refusal_ = refused ? event.result.error().message : "";
  if (!event.result) {
    call_.Fail(context_.Now(), Seconds(refused ? 10 : 1), Seconds(300), event.allocation.value);
    return nullptr;
  }
  call_.Succeed();
  in_doubt_.clear();
  return revised;
}

}  // namespace berth::core
