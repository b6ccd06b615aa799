#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace berth::core {

template <typename State>
struct Transition {
  State from;
  State to;
};

// Each kind of state specialises this with `kNames`, in the order of the enum, and `kTransitions`.
template <typename State>
struct StateTable;

template <typename State>
std::string_view NameOfState(State state) {
  return StateTable<State>::kNames[static_cast<std::size_t>(state)];
}

// A state that changes only as its table allows.
template <typename State>
class Machine {
 public:
  explicit Machine(State initial) : state_(initial) {}

  State Get() const { return state_; }
  template <typename... States>
  bool Is(States... candidates) const {
    return ((state_ == candidates) || ...);
  }

  // Any other move is a bug, and ends the process: the next one rebuilds all that it needs.
  void MoveTo(State next) {
    const auto allows = [&](const Transition<State>& it) {
      return it.from == state_ && it.to == next;
    };
    if (std::ranges::none_of(StateTable<State>::kTransitions, allows)) {
      throw std::logic_error("no transition from " + std::string(NameOfState(state_)) + " to " +
                             std::string(NameOfState(next)));
    }
    state_ = next;
  }

 private:
  State state_;
};

}  // namespace berth::core
