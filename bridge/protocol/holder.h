#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/ids.h"
#include "bridge/model/time.h"

// The issuer's service accounts. Their names are all that it stores, and all that the webhook
// needs.
namespace berth {

// Whom a token is for: a user, or one run of a user's job.
struct Holder {
  std::uint32_t uid = 0;
  JobId job;  // 0 outside a job.
  Time submitted;
  bool operator==(const Holder&) const = default;
};

// They are kept apart from users' pods, which could otherwise mount their tokens.
std::string NamespaceOfAccounts(std::string_view instance);
std::string NamespaceOfUser(std::string_view instance, std::uint32_t uid);

std::string AccountNameOf(const Holder& holder);
// The name by which the API server knows the holder.
std::string CallerNameOf(std::string_view instance, const Holder& holder);

// These two are empty for anything but a job's.
std::optional<Holder> JobOfAccount(std::string_view account_name);
std::optional<Holder> JobOfCaller(std::string_view instance, std::string_view caller_name);

}  // namespace berth
