#pragma once

#include <string>
#include <string_view>

namespace berth::cli {

// Turns reads of a container's log, made with timestamps=true, into its output, each byte once.
class LogCursor {
 public:
  // Call it before each read. Returns the read's sinceTime, or nothing for the first.
  std::string Resume();
  // Returns the new output in the next piece of the read.
  std::string Take(std::string_view piece);

 private:
  void BeginLine();

  // The last line that was passed on. Several lines can have one stamp.
  std::string last_stamp_;
  std::size_t lines_with_last_stamp_ = 0;
  std::size_t last_length_ = 0;

  // Where the current read is.
  std::string stamp_;
  bool in_line_ = false;
  std::size_t lines_to_repeat_ = 0;
  std::size_t bytes_to_skip_ = 0;
};

}  // namespace berth::cli
