#include "bridge/threads/worker_pool.h"

#include <gtest/gtest.h>

#include <latch>

namespace berth {
namespace {

TEST(WorkerPool, RefusesPastItsQueueAndFinishesAllThatItAccepted) {
  std::latch started(1);
  std::latch may_go_on(1);
  int done = 0;
  WorkerPool pool(1, 2);
  pool.Post([&] {
    started.count_down();
    may_go_on.wait();
  });
  started.wait();
  for (const bool accepted : {true, true, false}) EXPECT_EQ(pool.Post([&] { ++done; }), accepted);
  may_go_on.count_down();
  pool.Finish();
  EXPECT_EQ(done, 2);
  EXPECT_FALSE(pool.Post([] {}));
}

}  // namespace
}  // namespace berth
