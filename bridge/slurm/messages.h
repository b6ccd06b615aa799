#pragma once

#include <string>
#include <string_view>
#include <vector>

// What Slurm says in words. libslurm prints those of a job_submit plugin or of a limit to standard
// error, and returns only a number.
namespace berth::slurm {

// From now on, what libslurm prints goes to a Listener, or else to Berth's log.
void InterceptMessages();

// Hears what libslurm prints on this thread. What nobody takes is logged in the end.
class Listener {
 public:
  Listener();
  Listener(const Listener&) = delete;
  ~Listener();

  std::string Take();

 private:
  std::vector<std::string> lines_;
};

// On one line, with no terminal codes, and short enough for an event.
std::string Tidy(std::string_view words);

}  // namespace berth::slurm
