#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "scheduler/core/pods/pod_table.h"
#include "scheduler/core/pools/growth.h"

namespace berth::core {

// Pods of one pool that have the same needs, and wait for a seat in the order that they came. Only
// the first looks for one, and only one at a time asks Slurm for a new piece: the founder.
struct Line {
  std::map<ManagedPod::Seniority, PodUid> waiting;  // By seniority.
  std::optional<WorkloadKey> founding;              // The piece that is being asked for.
  std::optional<Reason> delay;                      // Why that piece has not come.
  Growth growth;
  Backoff waste;  // Of pieces that came to nothing.
  Time used_at;
};

// What a pod needs of a pool. It is kept until the pod is bound.
struct Booking {
  std::shared_ptr<Line> line;
  ManagedPod::Seniority seniority;
  bool founds = false;  // The piece that it waits at is being made for it. Otherwise it is a guest.
  // Its volumes or affinity may block it where the rest of its line could run.
  bool has_own_constraints = false;
  bool waits_alone = false;  // They have, so it has a line to itself.
  std::string repelled_by;   // As Placement::RulesRepelling said when it joined its line.
  Time since;

  std::string terms;
  JobRequest request;
  Pooling pooling;
  std::optional<Time> parent_end;
  ReasonPtr reason;  // Why it waits although it has a seat.
};

class Lines {
 public:
  Lines(Context& context, PodTable& pods) : context_(context), pods_(pods) {}

  // Books the order's pod, or brings its booking up to date, and puts it in its line.
  Booking& Book(const ManagedPod& pod, const Order& order);
  Booking* Find(const PodUid& uid);
  // Takes the pod out of its line, and lets the next one look.
  void StepOut(const Booking& booking);
  void Forget(const PodUid& uid);
  void NoteBound(const PodUid& uid);

  void BeginFounding(const WorkloadKey& piece, const std::shared_ptr<Line>& line);
  // Null unless the piece is being asked for on a line's behalf.
  Line* FoundedBy(const WorkloadKey& piece) const;
  // Lets the rest of the line say so too.
  void ShareDelay(Line& line, Reason delay);
  void EndFounding(const WorkloadKey& piece);

  void ForgetUnused();

 private:
  void Wake(const PodUid& uid) { context_.agenda.Touch(pods_.Find(uid)->Key()); }

  Context& context_;
  PodTable& pods_;
  std::unordered_map<PodUid, Booking> bookings_;
  std::map<std::string, std::shared_ptr<Line>> lines_;
  std::map<WorkloadKey, std::shared_ptr<Line>> foundings_;
};

}  // namespace berth::core
