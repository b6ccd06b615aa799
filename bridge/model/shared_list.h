#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace berth {

// A list whose copies share their items, for what is the same in thousands of pods.
template <typename T>
class SharedList {
 public:
  using value_type = T;
  using const_iterator = typename std::span<const T>::iterator;

  SharedList() = default;
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}
  explicit SharedList(std::vector<T> items)
      : items_(std::make_shared<const std::vector<T>>(std::move(items))) {}

  auto begin() const { return Items().begin(); }
  auto end() const { return Items().end(); }
  // The copies stay as they are.
  void Add(T item) {
    std::vector<T> longer(begin(), end());
    longer.push_back(std::move(item));
    *this = SharedList(std::move(longer));
  }

  bool operator==(const SharedList& other) const {
    return items_ == other.items_ || std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  std::span<const T> Items() const { return items_ ? *items_ : std::span<const T>(); }

  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace berth
