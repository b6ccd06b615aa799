#pragma once

#include <string>

#include "launcher/client_conf.h"

namespace berth::launcher {

// What the operator has said of the way to the controller.
class Site {
 public:
  struct Sources {
    std::string conf_file;    // SLURM_CONF
    std::string conf_server;  // SLURM_CONF_SERVER
    std::string overrides;    // Lines of slurm.conf that win over both.
  };
  [[nodiscard]] static Result<Site> From(const Sources& sources);

  // Enough for a first call.
  ClientConf FirstConf() const;
  // Completed by what the controller says of itself.
  ClientConf ConfWith(ClientConf learnt) const;

 private:
  bool UsesSackd() const { return given_.ValueOf("AuthType").ends_with("slurm"); }

  ClientConf given_;
  bool lists_all_controllers_ = false;
};

}  // namespace berth::launcher
