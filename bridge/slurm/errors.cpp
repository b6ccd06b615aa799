#include "bridge/slurm/errors.h"

#include <algorithm>
#include <cerrno>

#include "bridge/slurm/versions.h"
#include "bridge/slurm/words/words.h"

namespace berth::slurm {

// A plugin may refuse with any number, so it is the failures of the way there that are listed.
bool IsLostCall(int error) {
  constexpr int kOfTheNetwork[] = {EINTR,        EIO,        EBADF,        EPIPE,        ENETDOWN,
                                   ENETUNREACH,  ENETRESET,  ECONNABORTED, ENOTCONN,     ETIMEDOUT,
                                   ECONNREFUSED, ECONNRESET, EHOSTDOWN,    EHOSTUNREACH, EMFILE,
                                   ENFILE,       ENOMEM,     EADDRNOTAVAIL};
  // Slurm numbers those of messages from 1000, of sockets from 5000, and of credentials from 6000.
  return (error >= 1000 && error < 2000) || (error >= 5000 && error < 7000) ||
         error == ESLURM_IN_STANDBY_MODE || std::ranges::count(kOfTheNetwork, error) > 0;
}

SlurmError DecodeError(int error, const std::string& words) {
  if (IsLostCall(error)) return {SlurmError::Kind::kNoAnswer, slurm_strerror(error)};
  std::string message = error == EAGAIN ? "the job table is full (MaxJobCount), or Slurm is busy"
                                        : slurm_strerror(error);
  if (error == SLURM_ERROR)
    message = words.empty() ? "no reason was given; a job_submit plugin may have refused" : "";
  if (!words.empty()) message = message.empty() ? words : words + " (" + message + ")";
  return Refusal(std::move(message));
}

}  // namespace berth::slurm
