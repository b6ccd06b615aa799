#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/annotations.h"
#include "bridge/model/gpus.h"
#include "bridge/model/result.h"

// What one annotation means.
namespace berth {

using names::Setting;

inline constexpr std::uint32_t kMostId = 0xfffffffd;  // Slurm gives the next two a meaning.
inline constexpr std::uint32_t kMostCpus = 0xfffd;
inline constexpr std::uint32_t kMostNodes = 0xfffd;
inline constexpr std::uint32_t kMostGpus = 0xffff;

std::optional<Setting> SettingOf(std::string_view key);
std::string_view KeyOf(Setting setting);
// By its key or by the part after the slash.
std::optional<Setting> SettingNamed(std::string_view name);

// The one form of a value, so that two spellings compare equal when they mean the same. Numbers
// come out in decimal, times in minutes, memory in MiB, `exclusive` in SUNK's words. An empty
// value stays empty. `key` must be one that SettingOf knows.
[[nodiscard]] Result<std::string> CanonicalValue(std::string_view key, std::string_view value);

// For a key that Berth does not know but that seems meant for it: the nearest one it knows.
std::optional<std::string> IntendedKey(std::string_view key);
// "did you mean ...?", unless that is far-fetched.
std::string Suggest(std::string_view key, const std::string& intended);

// A comma list of [gres/]name[:type][:count], where = may stand before the count.
[[nodiscard]] Result<std::vector<Gres>> ParseGres(std::string_view list);
std::string FormatGres(const Gres& gres);

}  // namespace berth
