#include "bridge/model/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace berth {

Result<std::string> ReadSmallFile(const std::string& path) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  int error = file < 0 ? errno : 0;
  std::string text;
  std::array<char, 8192> buffer{};
  while (error == 0) {
    const ssize_t count = read(file, buffer.data(), buffer.size());
    if (count == 0) break;
    if (count > 0) text.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) error = errno;
    if (text.size() > kMaxBytes) error = EFBIG;
  }
  if (file >= 0) close(file);
  if (error == 0) return text;
  return Fail("cannot read " + path + ": " + std::generic_category().message(error));
}

}  // namespace berth
