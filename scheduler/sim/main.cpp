#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <string_view>

#include "scheduler/sim/simulation.h"

namespace {

std::optional<std::uint64_t> NumberIn(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view option = argc == 3 ? argv[1] : "";
  const auto number = NumberIn(argc == 3 ? argv[2] : "");
  const bool replay = option == "--seed";
  if (!number || (!replay && option != "--seeds")) {
    fmt::print(stderr,
               "berth-sim --seeds N   runs seeds 1 to N\n"
               "berth-sim --seed S    replays one seed, and prints all that happens\n");
    return 2;
  }
  int failures = 0;
  for (std::uint64_t seed = replay ? *number : 1; seed <= *number; ++seed) {
    const auto outcome = berth::sim::Simulate(seed, replay);
    if (outcome) continue;
    ++failures;
    fmt::print("{}\n", outcome.error());
  }
  fmt::print("{} of {} seeds failed\n", failures, replay ? 1 : *number);
  return failures == 0 ? 0 : 1;
}
