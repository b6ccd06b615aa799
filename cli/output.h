#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace berth::cli {

using Cells = std::vector<std::string>;

// Text from the cluster, made safe for a terminal.
std::string Printable(std::string_view text);

// Writes a line to standard error.
void Say(std::string_view message);

// Aligns rows. Columns only ever widen, so rows printed later line up too. An empty cell shows as
// -.
class Table {
 public:
  explicit Table(Cells headings);
  void Fit(const Cells& row);
  std::string Header() const { return Line(headings_); }
  std::string Line(const Cells& row) const;

 private:
  Cells headings_;
  std::vector<std::size_t> widths_;
};

void PrintTable(Cells headings, const std::vector<Cells>& rows);
void PrintJson(const nlohmann::json& value);

nlohmann::json TextOrNull(const std::string& text);
nlohmann::json NumberOrNull(const std::string& digits);

// Such as 512Mi or 1.5Gi.
std::string FormatMemory(std::uint64_t mebibytes);

}  // namespace berth::cli
