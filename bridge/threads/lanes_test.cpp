#include "bridge/threads/lanes.h"

#include <gtest/gtest.h>

#include <future>

namespace berth {
namespace {

TEST(Lanes, ALaneThatIsStuckHoldsUpOnlyItsOwnTasks) {
  std::promise<void> unstuck, other_ran, follower_ran;
  Lanes lanes(2);
  lanes.Post(1, [&] { unstuck.get_future().wait(); });
  lanes.Post(1, [&] { follower_ran.set_value(); });
  lanes.Post(2, [&] { other_ran.set_value(); });
  other_ran.get_future().wait();
  const auto follower = follower_ran.get_future();
  EXPECT_EQ(follower.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  unstuck.set_value();
  follower.wait();
}

}  // namespace
}  // namespace berth
