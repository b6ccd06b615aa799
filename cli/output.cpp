#include "cli/output.h"

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "bridge/policy/text.h"

namespace berth::cli {

std::string Printable(std::string_view text) {
  std::string safe(text);
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const std::size_t length = safe[i] == '\xc2' ? 2 : 1;
    if (text::HasControlCharacter(safe.substr(i, length))) safe.replace(i, length, " ");
  }
  return safe;
}

void Say(std::string_view message) { std::cerr << "berth: " + Printable(message) + "\n"; }

Table::Table(Cells headings) : headings_(std::move(headings)), widths_(headings_.size()) {
  Fit(headings_);
}

void Table::Fit(const Cells& row) {
  for (std::size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], row[i].size());
}

std::string Table::Line(const Cells& row) const {
  std::string line;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::string cell = row[i].empty() ? "-" : Printable(row[i]);
    line += i + 1 < row.size() ? fmt::format("{:{}}   ", cell, widths_[i]) : cell;
  }
  return line + "\n";
}

void PrintTable(Cells headings, const std::vector<Cells>& rows) {
  Table table(std::move(headings));
  for (const Cells& row : rows) table.Fit(row);
  std::cout << table.Header();
  for (const Cells& row : rows) std::cout << table.Line(row);
}

void PrintJson(const nlohmann::json& value) {
  std::cout << value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << "\n";
}

nlohmann::json TextOrNull(const std::string& text) {
  return text.empty() ? nlohmann::json() : nlohmann::json(text);
}

nlohmann::json NumberOrNull(const std::string& digits) {
  const auto number = text::ParseWhole(digits, UINT32_MAX);
  return number ? nlohmann::json(*number) : nlohmann::json();
}

std::string FormatMemory(std::uint64_t mebibytes) {
  constexpr double kStep = 1024;
  auto amount = static_cast<double>(mebibytes);
  std::string_view units = "MGTP";
  for (; amount >= kStep && units.size() > 1; units.remove_prefix(1)) amount /= kStep;
  return mebibytes == 0 ? "0" : fmt::format("{:.4g}{}i", amount, units.front());
}

}  // namespace berth::cli
