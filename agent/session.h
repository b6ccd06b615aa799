#pragma once

#include <string>
#include <string_view>

#include "agent/frames.h"
#include "agent/pinner.h"

namespace berth::agent {

// One connection to the container runtime: bytes in, bytes out.
class Session {
 public:
  explicit Session(const Pinner& pinner) : pinner_(pinner) {}

  // What to send first.
  std::string Greet() const;
  // Returns what to send back. After an error the connection must be closed.
  [[nodiscard]] Result<std::string> Hear(std::string_view bytes);
  // Whether the runtime has taken the agent on, and told it of every container that was there.
  bool IsAtWork() const { return is_at_work_; }

 private:
  Result<std::string> Answer(const Call& call);
  std::string Synchronize(Report part);
  std::vector<CpuSettings> PinAll(const Report& report) const;

  const Pinner& pinner_;
  Deframer deframer_;
  Report so_far_;  // Of a Synchronize that comes in parts.
  bool is_at_work_ = false;
};

}  // namespace berth::agent
