#pragma once

// Running commands, never through a shell. A helper that cannot do its job throws Failure, which
// GoogleTest reports as the test's failure.

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace berth::e2e {

using Words = std::vector<std::string>;

// Long, because a loaded machine must not fail a test.
inline constexpr std::chrono::seconds kPatience{120};

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Output {
  int status = 0;
  std::string out;
  std::string err;
};

// A command that runs beside the test. It is killed, with its children, when this goes.
class Process {
 public:
  explicit Process(Words command, const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Output OutputSoFar() const;
  Output Wait(std::chrono::seconds limit = 3 * kPatience);

 private:
  Words command_;
  int pid_ = 0;
  int out_ = -1;
  int err_ = -1;
};

Words Concat(Words first, const Words& second);

// The words of `./dev exec COMMAND`, for a Process.
Words InCluster(const Words& command);

// The Try forms return any status. The others throw unless it is 0, and return standard output
// without its last newline.
Output TryDev(const Words& arguments);
std::string Dev(const Words& arguments);
Output TryExec(const Words& command, const std::string& input = "");
std::string Exec(const Words& command, const std::string& input = "");

// Polls until `holds` does. A Failure that it throws counts as "not yet".
void Await(const std::string& what, const std::function<bool()>& holds,
           std::chrono::seconds limit = kPatience);

// Throws if `holds` stops holding within `span`. Prefer a later event that proves the same.
void Consistently(const std::string& what, const std::function<bool()>& holds,
                  std::chrono::seconds span);

// Empty parts are kept, except a last one.
Words Split(const std::string& text, char separator);
bool Contains(const std::string& text, const std::string& part);
std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, const std::string& content);

}  // namespace berth::e2e
