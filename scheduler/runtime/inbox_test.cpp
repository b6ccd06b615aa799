#include "scheduler/runtime/inbox.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace berth::runtime {
namespace {

TEST(Inbox, AHoldRequestGoesBeforeAList) {
  Inbox inbox(100);
  for (int count = 0; count < 50; ++count) inbox.PutWhenThereIsRoom(core::PodDeleted{});
  inbox.PutFirst(core::HoldAsked{});
  EXPECT_TRUE(std::holds_alternative<core::HoldAsked>(inbox.Take(Duration(0)).value()));
}

TEST(Inbox, AWatchGetsNoFurtherAheadThanThereIsRoomAndKeepsItsOrder) {
  constexpr int kRoom = 8;
  constexpr int kEvents = 1000;
  Inbox inbox(kRoom);
  std::atomic<int> put = 0;
  const std::jthread watch([&] {
    for (; put < kEvents; ++put) inbox.PutWhenThereIsRoom(core::PodDeleted{{std::to_string(put)}});
  });
  for (int taken = 0; taken < kEvents; ++taken) {
    EXPECT_LE(put, taken + kRoom);
    const core::Event event = inbox.Take(Seconds(60)).value();
    EXPECT_EQ(std::get<core::PodDeleted>(event).uid.value, std::to_string(taken));
  }
}

TEST(Inbox, ClosingLetsAWatchGo) {
  Inbox inbox(0);
  std::jthread watch([&] { inbox.PutWhenThereIsRoom(core::Synced{}); });
  inbox.Close();
  watch.join();
  EXPECT_FALSE(inbox.Take(Seconds(60)));
}

}  // namespace
}  // namespace berth::runtime
