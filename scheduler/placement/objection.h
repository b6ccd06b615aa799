#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth::placement {

// Why a node will not do. Its sentence is in pieces, so that no string is built for each node;
// they must outlive it.
struct Objection {
  std::string_view format;  // For fmt, with `first` and `second` as its arguments.
  std::string_view first = {};
  std::string_view second = {};

  std::string Text() const;
  auto operator<=>(const Objection&) const = default;
};

using Objections = std::vector<Objection>;

// Counts objections and words them as kube-scheduler does.
class Tally {
 public:
  void Add(const Objection& objection) { ++counts_[objection]; }
  bool empty() const { return counts_.empty(); }
  std::string Summary(std::size_t available, std::size_t total) const;

 private:
  std::map<Objection, std::size_t> counts_;
};

}  // namespace berth::placement
