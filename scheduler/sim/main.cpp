#include <fmt/format.h>

#include <string_view>

#include "bridge/model/number.h"
#include "scheduler/sim/simulation.h"

int main(int argc, char** argv) {
  const std::string_view option = argc >= 3 ? argv[1] : "";
  const auto number = berth::ParseNumber<std::uint64_t>(argc >= 3 ? argv[2] : "");
  const bool replay = option == "--seed";
  const bool has_start = argc == 5 && std::string_view(argv[3]) == "--from";
  const auto first = berth::ParseNumber<std::uint64_t>(has_start ? argv[4] : argc == 3 ? "1" : "");
  if (!number || !first || (!replay && option != "--seeds")) {
    fmt::print(stderr,
               "berth-sim --seeds N [--from S]   runs N seeds, from 1 or from S\n"
               "berth-sim --seed S               replays one seed, and prints all that happens\n");
    return 2;
  }
  const std::uint64_t start = replay ? *number : *first;
  const std::uint64_t count = replay ? 1 : *number;
  int failures = 0;
  for (std::uint64_t seed = start; seed - start < count; ++seed) {
    const auto outcome = berth::sim::Simulate(seed, replay);
    if (outcome) continue;
    ++failures;
    fmt::print("{}\n", outcome.error());
  }
  fmt::print("{} of {} seeds failed\n", failures, count);
  return failures == 0 ? 0 : 1;
}
