#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading what people type, and showing it back to them.
namespace berth::text {

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);
// The trimmed, non-empty pieces.
std::vector<std::string> Split(std::string_view text, std::string_view separators = ",");
std::string Join(const std::vector<std::string>& pieces, std::string_view separator = ", ");
bool Contains(const std::vector<std::string>& list, std::string_view item);
// Whether any of the words stands anywhere in the text.
bool Mentions(std::string_view text, std::initializer_list<std::string_view> words);

bool HasControlCharacter(std::string_view text);
// In double quotes, shortened, and with anything but printable ASCII escaped.
std::string Quote(std::string_view text);

// Decimal digits only.
std::optional<std::uint64_t> ParseWhole(std::string_view text, std::uint64_t most);
using Units = std::map<std::string_view, double>;
// The sum of numbers that each have a unit, such as 1m30s.
std::optional<double> ParseWithUnits(std::string_view text, const Units& units);
// true, yes, on, 1 and their opposites, in any case.
std::optional<bool> ParseBool(std::string_view text);

// The number of single-character edits between two words, case aside.
std::size_t Distance(std::string_view a, std::string_view b);
// `candidates` must not be empty.
std::string Nearest(std::string_view word, const std::vector<std::string>& candidates);

bool IsIpv4(std::string_view text);
bool IsIpv6(std::string_view text);

// Kubernetes' rules for names.
bool IsDnsLabel(std::string_view text);
bool IsDnsName(std::string_view text);
bool IsLabelValue(std::string_view text);
bool IsQualifiedName(std::string_view text);  // The key of a label or an annotation.

}  // namespace berth::text
