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
    Await(reader, name, since);
    return nullptr;
  }

  // Has the reader reconciled at the next answer.
  void Await(const WorkloadKey& reader, const Name& name, Ticket since) {
    Entry& entry = entries_[name];
    entry.used_at = context_.Now();
    entry.readers.emplace(since, reader);
    Renew(name, entry);
  }

  // For what seldom changes: an answer of any read, if it is less than a minute old; else null. One
  // that is in use is renewed before then, so that nobody waits for it.
  const Value* Recall(const Name& name) {
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.answered == 0) return nullptr;
    Entry& entry = found->second;
    entry.used_at = context_.Now();
    const Duration age = context_.Now() - entry.answered_at;
    if (age > kLongestRecall / 2) Renew(name, entry);
    return age < kLongestRecall ? &entry.value : nullptr;
  }

  void Answer(const Name& name, Value value) {
    Entry& entry = entries_.at(name);
    entry.value = std::move(value);
    entry.answered = entry.asked;
    entry.answered_at = context_.Now();
    for (const auto& [since, reader] : std::exchange(entry.readers, {})) {
      context_.agenda.Touch(reader);
    }
  }

  void ForgetUnused() {
    std::erase_if(entries_, [&](const auto& it) {
      return it.second.asked == it.second.answered &&
             context_.Now() > it.second.used_at + kLongestRecall;
    });
  }

 private:
  static constexpr Seconds kLongestRecall{60};

  struct Entry {
    Value value;
    Ticket asked = 0;
    Ticket answered = 0;
    Time answered_at;
    Time used_at;
    std::set<std::pair<Ticket, WorkloadKey>> readers;  // In the order that they came.
  };

  void Renew(const Name& name, Entry& entry) {
    if (entry.asked != entry.answered) return;
    entry.asked = context_.NextTicket();
    context_.Ask(Ask{name});
  }

  Context& context_;
  std::map<Name, Entry> entries_;
};

}  // namespace berth::core
