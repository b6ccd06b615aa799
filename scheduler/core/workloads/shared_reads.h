#pragma once

#include <map>
#include <set>

#include "scheduler/core/base/context.h"

namespace berth::core {

// Reads that many workloads need, such as of one Deployment for each of its pods. A workload goes
// only by a read that was asked for after it came, and one read serves all that wait for it.
template <typename Ask, typename Name, typename Value>
class SharedReads {
 public:
  explicit SharedReads(Context& context) : context_(context) {}

  // Null until there is an answer to a read from after `since`. The reader is reconciled then.
  const Value* Look(const WorkloadKey& reader, const Name& name, Ticket since) {
    Entry& entry = entries_[name];
    entry.used_at = context_.Now();
    if (entry.answered > since) return &entry.value;
    entry.readers.emplace(since, reader);
    if (entry.asked == entry.answered) {
      entry.asked = context_.NextTicket();
      context_.Ask(Ask{name});
    }
    return nullptr;
  }

  void Answer(const Name& name, Value value) {
    Entry& entry = entries_.at(name);
    entry.value = std::move(value);
    entry.answered = entry.asked;
    for (const auto& [since, reader] : std::exchange(entry.readers, {})) {
      context_.agenda.Touch(reader);
    }
  }

  void ForgetUnused() {
    std::erase_if(entries_, [&](const auto& it) {
      return it.second.asked == it.second.answered &&
             context_.Now() > it.second.used_at + Seconds(30);
    });
  }

 private:
  struct Entry {
    Value value;
    Ticket asked = 0;
    Ticket answered = 0;
    Time used_at;
    std::set<std::pair<Ticket, WorkloadKey>> readers;  // In the order that they came.
  };

  Context& context_;
  std::map<Name, Entry> entries_;
};

}  // namespace berth::core
