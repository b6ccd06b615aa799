#include "cli/log_cursor.h"

#include <cstdint>

#include "bridge/model/time.h"

namespace berth::cli {

std::string LogCursor::Resume() {
  stamp_.clear();
  in_line_ = false;
  lines_to_repeat_ = lines_with_last_stamp_;
  return last_stamp_;
}

// Stamps have a fixed width, so they sort as text. The server rounds sinceTime down to a second.
void LogCursor::BeginLine() {
  if (lines_to_repeat_ > 0 && stamp_ <= last_stamp_) {
    const bool is_last = stamp_ == last_stamp_ && --lines_to_repeat_ == 0;
    bytes_to_skip_ = is_last ? last_length_ : SIZE_MAX;
    return;
  }
  lines_to_repeat_ = bytes_to_skip_ = last_length_ = 0;
  lines_with_last_stamp_ = stamp_ == last_stamp_ ? lines_with_last_stamp_ + 1 : 1;
  last_stamp_ = stamp_;
}

std::string LogCursor::Take(std::string_view piece) {
  std::string fresh;
  for (const char c : piece) {
    if (!in_line_) {
      if (c != ' ' && c != '\n') {
        stamp_ += c;
        continue;
      }
      in_line_ = true;
      if (ParseTime(stamp_)) {
        BeginLine();
        continue;
      }
      // The tail of a long line from before sinceTime, or a complaint of the kubelet's.
      bytes_to_skip_ = lines_to_repeat_ > 0 ? SIZE_MAX : 0;
      if (bytes_to_skip_ == 0) fresh += stamp_;
    }
    if (bytes_to_skip_ > 0) {
      --bytes_to_skip_;
    } else {
      fresh += c;
      ++last_length_;
    }
    if (c != '\n') continue;
    in_line_ = false;
    stamp_.clear();
  }
  return fresh;
}

}  // namespace berth::cli
