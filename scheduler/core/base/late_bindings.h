#pragma once

#include <unordered_set>

#include "bridge/model/ids.h"
#include "bridge/model/time.h"

namespace berth::core {

// An earlier leader may have sent a Binding for any pod that was waiting when this one began, and
// nothing tells to which piece of a pool. These pods keep every inherited piece in doubt, until
// each has moved past the version that such a Binding would name.
class LateBindings {
 public:
  void Expect(const PodUid& uid) { expected_.insert(uid); }
  void RuleOut(const PodUid& uid) { expected_.erase(uid); }
  // The pod is gone, and was not seen to be unbound to the last.
  void LoseSightOf(const PodUid& uid, Time now) {
    if (expected_.erase(uid) > 0) last_loss_ = now;
  }

  bool MayCome() const { return !expected_.empty(); }
  bool MayComeFor(const PodUid& uid) const { return MayCome() && expected_.contains(uid); }
  Time LastLoss() const { return last_loss_; }

 private:
  std::unordered_set<PodUid> expected_;
  Time last_loss_;
};

}  // namespace berth::core
