#pragma once

#include <cstdint>

namespace berth::slurm {

// Gives the calling thread, and no other, a user's effective ids for as long as it lives. Slurm
// makes the caller the owner of a job, whatever user_id the request names.
class ActingAs {
 public:
  ActingAs(std::uint32_t user_id, std::uint32_t group_id);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

  // False without CAP_SETUID and CAP_SETGID.
  bool Succeeded() const { return succeeded_; }

 private:
  std::uint32_t own_user_id_;
  std::uint32_t own_group_id_;
  bool succeeded_;
};

}  // namespace berth::slurm
