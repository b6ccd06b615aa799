#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "scheduler/core/pods/managed_pod.h"
#include "scheduler/core/pools/growth.h"

namespace berth::core {

// Pods of one pool that have the same needs, and wait for a seat in the order that they came. Only
// the first looks for one, and only one at a time asks Slurm for a new piece: the founder.
struct Line {
  std::map<std::pair<Time, Ticket>, PodUid> waiting;  // By seniority.
  std::optional<WorkloadKey> founding;                // The piece that is being asked for.
  std::optional<Reason> delay;                        // Why that piece has not come.
  Growth growth;
  Backoff waste;  // Of pieces that came to nothing.
  Time used_at;
};

// What a pod needs of a pool. It is kept until the pod is bound.
struct Booking {
  std::shared_ptr<Line> line;
  std::pair<Time, Ticket> seniority;
  WorkloadKey workload;  // Where the pod is now.
  bool founds = false;   // That workload's job is for this pod, which otherwise is its guest.
  // Its volumes or affinity may block it where the rest of its line could run.
  bool particular = false;
  Time since;

  std::string terms;
  JobRequest request;
  Pooling pooling;
  std::optional<Time> parent_end;
  std::optional<Reason> reason;  // Why it waits although it has a seat.
};

class Lines {
 public:
  explicit Lines(Context& context) : context_(context) {}

  // Books the order's pod, or brings its booking up to date, and puts it in its line.
  Booking& Book(const ManagedPod& pod, const WorkloadKey& workload, const Order& order);
  Booking* Find(const PodUid& uid);
  // Takes the pod out of its line, and lets the next one look.
  void StepOut(const Booking& booking);
  void Forget(const PodUid& uid);
  void NoteBound(const PodUid& uid);

  void BeginFounding(const WorkloadKey& piece, const std::shared_ptr<Line>& line);
  // Null unless the piece is being asked for on a line's behalf.
  Line* FoundedBy(const WorkloadKey& piece) const;
  // Lets the rest of the line say so too.
  void ShareDelay(Line& line, const Reason& founders);
  void EndFounding(const WorkloadKey& piece);

  void ForgetUnused();

 private:
  void Wake(const PodUid& uid) { context_.agenda.Touch(bookings_.at(uid).workload); }

  Context& context_;
  std::unordered_map<PodUid, Booking> bookings_;
  std::map<std::string, std::shared_ptr<Line>> lines_;
  std::map<WorkloadKey, std::shared_ptr<Line>> foundings_;
};

}  // namespace berth::core
