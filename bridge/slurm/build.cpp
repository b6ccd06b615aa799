// What this build is, and how it meets a controller.

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "bridge/slurm/call.h"
#include "bridge/slurm/slurm.h"

// The configuration that libslurm itself has read.
extern "C" slurm_conf_t slurm_conf;

namespace berth::slurm {
namespace {

bool HasPlugin(const std::string& file) {
  std::istringstream folders(versions::Text(slurm_conf.plugindir));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (std::filesystem::exists(std::filesystem::path(folder) / file)) return true;
  }
  return false;
}

}  // namespace

std::string BuiltFor() {
  return fmt::format("{}.{:02}.{}", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                     SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
                     SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
}

std::vector<SlurmFeature> FeaturesLacking() {
  std::vector<SlurmFeature> lacking;
  for (const versions::Feature& feature : versions::kFeatures) {
    if (!feature.is_built) lacking.push_back({feature.name, feature.since});
  }
  if (!HasPlugin("tls_s2n.so")) lacking.push_back({"Slurm's TLS"});
  return lacking;
}

SlurmResult<std::string> DescribeController() {
  using versions::Text;
  slurm_init(nullptr);
  slurm_conf_t* loaded = nullptr;
  if (const int rc = slurm_load_ctl_conf(0, &loaded)) return Failure(ErrorOf(rc));
  const Owned<slurm_conf_t> conf(loaded, versions::FreeConf);
  std::string lines = fmt::format("# Slurm {}\n", Text(conf->version));
  const auto add = [&](std::string_view key, const auto& value) {
    lines += fmt::format("{}=\"{}\"\n", key, value);
  };
  add("ClusterName", Text(conf->cluster_name));
  for (std::uint32_t i = 0; i < conf->control_cnt; ++i) {
    add("SlurmctldHost",
        fmt::format("{}({})", Text(conf->control_machine[i]), Text(conf->control_addr[i])));
  }
  add("SlurmctldAddr", Text(conf->slurmctld_addr));
  // Clients spread their calls over a range.
  const std::uint32_t first_port = conf->slurmctld_port;
  add("SlurmctldPort",
      conf->slurmctld_port_count > 1
          ? fmt::format("{}-{}", first_port, first_port + conf->slurmctld_port_count - 1)
          : std::to_string(first_port));
  add("SlurmctldTimeout", conf->slurmctld_timeout);
  add("AuthInfo", Text(conf->authinfo));
  add("CommunicationParameters", Text(conf->comm_params));
  add("MessageTimeout", conf->msg_timeout);
  add("TCPTimeout", conf->tcp_timeout);
  return lines;
}

}  // namespace berth::slurm
