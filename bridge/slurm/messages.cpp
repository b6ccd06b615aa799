#include "bridge/slurm/messages.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "bridge/log/log.h"

namespace berth::slurm {
namespace {

constexpr std::size_t kLongestWords = 400;

thread_local std::vector<std::string>* heard = nullptr;

void LogMessage(const std::string& line) {
  Log(LogLevel::kWarning, "libslurm says", {{"text", line}});
}

// libslurm flushes each message under a lock, so this gets it whole, on the thread that made it.
ssize_t Hear(void*, const char* data, std::size_t size) {
  const int error = errno;
  std::string_view line(data, size);
  constexpr std::string_view kLevel = "error: ";
  if (const auto level = line.find(kLevel); level != line.npos) {
    line.remove_prefix(level + kLevel.size());
  }
  heard != nullptr ? heard->push_back(Tidy(line)) : LogMessage(Tidy(line));
  errno = error;
  return static_cast<ssize_t>(size);
}

}  // namespace

void InterceptMessages() {
  FILE* const stream = fopencookie(nullptr, "w", {.write = Hear});
  if (stream == nullptr) throw std::bad_alloc();
  // libslurm writes only to a stream that has a descriptor. Nothing is written to this one.
  stream->_fileno = STDERR_FILENO;
  setvbuf(stream, nullptr, _IOLBF, BUFSIZ);
  stderr = stream;
}

Listener::Listener() { heard = &lines_; }

Listener::~Listener() {
  heard = nullptr;
  for (const std::string& line : lines_) LogMessage(line);
}

std::string Listener::Take() {
  return Tidy(fmt::format("{}", fmt::join(std::exchange(lines_, {}), " ")));
}

std::string Tidy(std::string_view words) {
  std::string tidy;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto c = static_cast<unsigned char>(words[i]);
    const bool starts_character = (c & 0xc0) != 0x80;
    if (tidy.size() >= kLongestWords + (starts_character ? 0 : 3)) return tidy + "...";
    // Sites colour their messages.
    if (words.substr(i).starts_with("\x1b[")) {
      i = std::min(words.find_first_not_of("0123456789;", i + 2), words.size());
    } else if (c > ' ' && c != 0x7f) {
      tidy += words[i];
    } else if (!tidy.empty() && tidy.back() != ' ') {
      tidy += ' ';
    }
  }
  if (tidy.ends_with(' ')) tidy.pop_back();
  return tidy;
}

}  // namespace berth::slurm
