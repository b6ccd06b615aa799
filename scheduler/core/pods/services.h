#pragma once

#include <map>
#include <set>
#include <string>

#include "scheduler/core/base/context.h"

namespace berth::core {

// The pods that are to be replaced before their time limits, or for maintenance, by service: the
// pods of one controller, or of one LeaderWorkerSet. A service has one of them evicted at a time.
class Services {
 public:
  explicit Services(Context& context) : context_(context) {}

  // `due_to_end` is the pod's time limit or the start of maintenance, from when it is time to
  // replace it.
  void Note(const Pod& pod, std::optional<Time> due_to_end);
  void Forget(const PodUid& uid);
  std::size_t CountPodsBeside(const Pod& pod) const;

  // Whether the pod's eviction may be asked for now. It then counts as in flight.
  bool TryBeginEviction(const Pod& pod);
  // Returns the words of a refusal that has lasted, and is news.
  std::optional<std::string> Handle(const PodReplaced& event);

 private:
  enum class Standing { kReady, kUnready, kLeaving };
  struct Member {
    std::string service;
    Standing standing = Standing::kUnready;
    std::optional<Time> due_to_end;
  };
  // An eviction that has gone through, or may have.
  struct Turn {
    PodUid pod;
    int pods_before = 0;
  };
  struct Service {
    std::map<Standing, int> counts;
    std::set<std::pair<Time, PodUid>> due;  // The first to end comes first.
    std::optional<Turn> turn;
    std::optional<Time> held_up_since;
    Call eviction;
  };

  void Count(const PodUid& uid, const Member& member, int sign);
  bool CanSpare(Service& service, const PodUid& uid);

  Context& context_;
  std::map<PodUid, Member> members_;
  std::map<std::string, Service> services_;
  // With the service of each: by the time of the answer, the pod may have been edited or be gone.
  std::map<PodUid, std::string> evicting_;
};

}  // namespace berth::core
