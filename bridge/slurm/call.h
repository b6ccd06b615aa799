#pragma once

#include <cerrno>
#include <memory>
#include <vector>

#include "bridge/slurm/errors.h"
#include "bridge/slurm/messages.h"
#include "bridge/slurm/versions.h"
#include "bridge/slurm/words/words.h"

// The replies and errors of libslurm's calls.
namespace berth::slurm {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// One of Slurm's own lists, which may be null.
template <typename T>
std::vector<const T*> ItemsIn(auto* list) {
  std::vector<const T*> all;
  if (list == nullptr) return all;
  auto* const iterator = slurm_list_iterator_create(list);
  while (const void* item = slurm_list_next(iterator)) all.push_back(static_cast<const T*>(item));
  slurm_list_iterator_destroy(iterator);
  return all;
}

// Some calls return the error; others return -1 and set errno.
inline int ErrorOf(int rc) { return rc == SLURM_ERROR && errno != 0 ? errno : rc; }

inline tl::unexpected<SlurmError> Refused(std::string message) {
  return tl::unexpected(Refusal(std::move(message)));
}

inline tl::unexpected<SlurmError> Failure(int error) { return tl::unexpected(DecodeError(error)); }

// Makes a call that the site's plugins and limits may refuse in words of their own.
template <typename Call>
SlurmResult<void> Ask(Call call) {
  Listener listener;
  errno = 0;
  const int error = ErrorOf(call());
  if (error == SLURM_SUCCESS) return {};
  return tl::unexpected(DecodeError(error, IsLostCall(error) ? "" : listener.Take()));
}

}  // namespace berth::slurm
