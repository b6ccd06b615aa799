#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth::launcher {

// The few keys of slurm.conf that say how to reach the controller. libslurm ends the process at a
// key or a flag that it does not know, so it is never shown the rest.
class ClientConf {
 public:
  // It follows no Include.
  static ClientConf Parse(std::string_view text);
  [[nodiscard]] static Result<ClientConf> Read(const std::string& path);
  // From HOST[:PORT],... as in SLURM_CONF_SERVER.
  [[nodiscard]] static Result<ClientConf> OfServers(std::string_view servers);

  // Keys are spelt as in Slurm's manual. Only SlurmctldHost can have several values.
  std::vector<std::string> ValuesOf(const std::string& key) const;
  std::string ValueOf(const std::string& key) const;
  // An empty value removes the key.
  void Set(const std::string& key, const std::string& value);
  // Takes each key that `other` has from there.
  void Override(const ClientConf& other);

  std::string Text() const;
  bool operator==(const ClientConf&) const = default;

 private:
  void AddLine(std::string_view line);
  Result<void> AddFile(const std::string& path, const std::string& folder, int& files_left);
  void ModerniseControllers();

  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace berth::launcher
