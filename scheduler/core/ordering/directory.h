#pragma once

#include <optional>

#include "bridge/model/number.h"
#include "bridge/model/posix.h"
#include "scheduler/core/ordering/shared_reads.h"

namespace berth::core {

// The site's users and groups. Every pod needs its user's, so recent answers serve again.
class Directory {
 public:
  using Ids = std::optional<PosixIds>;

  explicit Directory(Context& context) : reads_(context) {}

  // Null until there is an answer; the reader is reconciled then. An unknown name gets a pod
  // refused, so only an answer from after `since` can say that. An unknown uid does not.
  const Ids* Look(const WorkloadKey& reader, const PosixName& name, Ticket since) {
    const Ids* recent = reads_.Recall(name);
    if (recent == nullptr) {
      reads_.Await(reader, name, since);
      return nullptr;
    }
    const bool serves = recent->has_value() || ParseNumber<std::uint32_t>(name.text);
    return serves ? recent : LookAnew(reader, name, since);
  }
  const Ids* LookAnew(const WorkloadKey& reader, const PosixName& name, Ticket since) {
    return reads_.Look(reader, name, since);
  }

  void Answer(const PosixName& name, Ids ids) { reads_.Answer(name, std::move(ids)); }
  void ForgetUnused() { reads_.ForgetUnused(); }

 private:
  SharedReads<LookUpName, PosixName, Ids> reads_;
};

}  // namespace berth::core
