#include "bridge/protocol/holder.h"

#include <fmt/core.h>

#include "bridge/model/number.h"

namespace berth {

std::string NamespaceOfAccounts(std::string_view instance) {
  return fmt::format("{}-credentials", instance);
}

std::string NamespaceOfUser(std::string_view instance, std::uint32_t uid) {
  return fmt::format("{}-user-{}", instance, uid);
}

std::string AccountNameOf(const Holder& holder) {
  if (holder.job.value == 0) return fmt::format("user-{}", holder.uid);
  return fmt::format("job-{}-{}-{}", holder.job.value, holder.uid,
                     holder.submitted.time_since_epoch() / Seconds(1));
}

std::string CallerNameOf(std::string_view instance, const Holder& holder) {
  return fmt::format("system:serviceaccount:{}:{}", NamespaceOfAccounts(instance),
                     AccountNameOf(holder));
}

std::optional<Holder> JobOfAccount(std::string_view account_name) {
  std::string_view rest = account_name;
  const auto take_last = [&rest] {
    const std::size_t hyphen = rest.rfind('-');
    const auto number = ParseNumber<std::uint32_t>(rest.substr(hyphen + 1));
    rest = rest.substr(0, hyphen);
    return number.value_or(0);
  };
  Holder holder;
  holder.submitted = Time(Seconds(take_last()));
  holder.uid = take_last();
  holder.job.value = take_last();
  if (holder.job.value == 0 || AccountNameOf(holder) != account_name) return std::nullopt;
  return holder;
}

std::optional<Holder> JobOfCaller(std::string_view instance, std::string_view caller_name) {
  const auto holder = JobOfAccount(caller_name.substr(caller_name.rfind(':') + 1));
  return holder && CallerNameOf(instance, *holder) == caller_name ? holder : std::nullopt;
}

}  // namespace berth
