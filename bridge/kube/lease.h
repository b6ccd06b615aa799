#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bridge/kube/client.h"

namespace berth::kube {

struct LeaseOptions {
  std::string ns;
  std::string name;
  std::string identity;  // A lease already held under this identity is taken at once.
  Duration lease_duration;
  Duration renew_deadline;
  Duration retry_period;
  // Whether this replica could do a leader's work. A leader that cannot says so on the Lease, and
  // passes it to a standby that has been able to for renew_deadline since. While none can, it
  // stays.
  std::function<bool()> can_work = [] { return true; };
};

// Campaigns for a Lease, on a thread of its own, again and again until it is destroyed.
class Elector {
 public:
  // `on_health` hears the API server's answer, or silence, after each attempt.
  static std::unique_ptr<Elector> Start(Client& client, LeaseOptions options,
                                        std::function<void(const Response&)> on_health);
  // Gives the lease up, so stop acting first.
  virtual ~Elector() = default;
  // The number of the current unbroken spell as leader, from 1; or 0 when not leading. It reads
  // the clock: it is 0 from renew_deadline after the last successful renewal was sent, even in a
  // process that was paused, and a spell that has lapsed never comes back. Cheap, thread-safe.
  virtual std::uint64_t Term() const = 0;
};

}  // namespace berth::kube
