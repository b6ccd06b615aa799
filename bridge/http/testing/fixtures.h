#pragma once

#include <functional>
#include <string>

// What tests of servers and clients share.
namespace berth::http::testing {

// Polls for up to 30 s.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition);

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& Path() const { return path_; }
  // Replaces the file in one step, makes it executable, and gives its path.
  std::string Write(const std::string& name, const std::string& text) const;

 private:
  std::string path_;
};

struct Identity {
  std::string certificate;
  std::string key;
};

Identity MakeAuthority(const std::string& name);
// `alternative_names` as OpenSSL writes them, such as "DNS:a,IP:127.0.0.1", or empty.
Identity Issue(const Identity& authority, const std::string& common_name,
               const std::string& alternative_names);

}  // namespace berth::http::testing
