#include "bridge/slurm/acting_as.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace berth::slurm {
namespace {

// glibc's wrappers would switch every thread, so these are the raw system calls.
bool SetUser(std::uint32_t id) { return syscall(SYS_setresuid, -1, id, -1) == 0; }
bool SetGroup(std::uint32_t id) { return syscall(SYS_setresgid, -1, id, -1) == 0; }

}  // namespace

ActingAs::ActingAs(std::uint32_t user_id, std::uint32_t group_id)
    : own_user_id_(geteuid()),
      own_group_id_(getegid()),
      succeeded_(SetGroup(group_id) && SetUser(user_id)) {}

ActingAs::~ActingAs() {
  // A thread that stayed somebody else would submit the next job as them.
  if (!SetUser(own_user_id_) || !SetGroup(own_group_id_)) std::abort();
}

}  // namespace berth::slurm
