#include "e2e/support/process.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace berth::e2e {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

std::string PathOf(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

// Files in memory, unlike pipes, never block either side.
int MemoryFile(const std::string& content = "") {
  const int descriptor = memfd_create("e2e", MFD_CLOEXEC);
  if (descriptor < 0) throw Failure("cannot make a file in memory");
  WriteFile(PathOf(descriptor), content);
  return descriptor;
}

std::string Show(const Words& command) {
  std::string text;
  for (const std::string& word : command) text += (text.empty() ? "" : " ") + word;
  return "`" + text + "`";
}

std::string Succeed(const Words& command, const std::string& input) {
  Output output = Process(command, input).Wait();
  if (output.status != 0) {
    throw Failure(Show(command) + " exited with " + std::to_string(output.status) + ":\n" +
                  output.out + output.err);
  }
  if (output.out.ends_with('\n')) output.out.pop_back();
  return output.out;
}

}  // namespace

Process::Process(Words command, const std::string& input)
    : command_(std::move(command)), out_(MemoryFile()), err_(MemoryFile()) {
  std::vector<char*> arguments;
  for (std::string& word : command_) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int in = MemoryFile(input);
  pid_ = fork();
  if (pid_ == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(in, STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(in);
  if (pid_ < 0) throw Failure("cannot start " + Show(command_));
  setpgid(pid_, pid_);
}

Process::~Process() {
  if (pid_ > 0) {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

Output Process::OutputSoFar() const {
  return {.out = ReadFile(PathOf(out_)), .err = ReadFile(PathOf(err_))};
}

Output Process::Wait(std::chrono::seconds limit) {
  pollfd exit{.fd = static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), .events = POLLIN};
  if (exit.fd < 0) throw Failure("cannot wait for " + Show(command_));
  const int ready = poll(&exit, 1, static_cast<int>(milliseconds(limit).count()));
  close(exit.fd);
  Output output = OutputSoFar();
  if (ready != 1) throw Failure(Show(command_) + " did not end:\n" + output.out + output.err);
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  output.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return output;
}

Words Concat(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words InCluster(const Words& command) { return Concat({"./dev", "exec"}, command); }

Output TryDev(const Words& arguments) { return Process(Concat({"./dev"}, arguments)).Wait(); }

std::string Dev(const Words& arguments) { return Succeed(Concat({"./dev"}, arguments), ""); }

Output TryExec(const Words& command, const std::string& input) {
  return Process(InCluster(command), input).Wait();
}

std::string Exec(const Words& command, const std::string& input) {
  return Succeed(InCluster(command), input);
}

void Await(const std::string& what, const std::function<bool()>& holds,
           std::chrono::seconds limit) {
  if (const char* chosen = std::getenv("BERTH_TEST_PATIENCE")) {
    limit = std::chrono::seconds(std::stoi(chosen));
  }
  const auto deadline = steady_clock::now() + limit;
  for (milliseconds pause{20};; pause = std::min(pause * 3 / 2, milliseconds{400})) {
    std::string last_error;
    try {
      if (holds()) return;
    } catch (const Failure& failure) {
      last_error = std::string("; last error: ") + failure.what();
    }
    if (steady_clock::now() > deadline) {
      throw Failure("waited " + std::to_string(limit.count()) + " s for " + what + last_error);
    }
    std::this_thread::sleep_for(pause);
  }
}

void Consistently(const std::string& what, const std::function<bool()>& holds,
                  std::chrono::seconds span) {
  const auto deadline = steady_clock::now() + span;
  while (holds()) {
    if (steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(milliseconds{300});
  }
  throw Failure("no longer true: " + what);
}

Words Split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw Failure("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void WriteFile(const std::string& path, const std::string& content) {
  if (!(std::ofstream(path) << content << std::flush)) throw Failure("cannot write " + path);
}

}  // namespace berth::e2e
