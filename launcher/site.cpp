#include "launcher/site.h"

#include <filesystem>

#include "bridge/policy/text.h"

namespace berth::launcher {

Result<Site> Site::From(const Sources& sources) {
  const bool has_file = !sources.conf_file.empty() || sources.conf_server.empty();
  const std::filesystem::path file =
      sources.conf_file.empty() ? "/etc/slurm/slurm.conf" : sources.conf_file;
  const std::string fix =
      ": set SLURM_CONF to a whole slurm.conf, or SLURM_CONF_SERVER to the "
      "controller's HOST:PORT";
  auto given = has_file ? ClientConf::Read(file) : ClientConf::OfServers(sources.conf_server);
  if (!given) return Fail(given.error() + (has_file ? fix : ""));
  given->Override(ClientConf::Parse(sources.overrides));
  if (given->ValuesOf("SlurmctldHost").empty()) return Fail("no SlurmctldHost is named" + fix);

  // Slurm looks for it beside slurm.conf, but libslurm will be given another file.
  const std::string tls = given->ValueOf("TLSParameters");
  if (given->ValueOf("TLSType").ends_with("s2n") && !text::Mentions(tls, {"ca_cert_file="})) {
    given->Set("TLSParameters", "ca_cert_file=" + (file.parent_path() / "ca_cert.pem").string() +
                                    (tls.empty() ? "" : "," + tls));
  }
  Site site;
  site.given_ = std::move(*given);
  site.lists_all_controllers_ = has_file;
  return site;
}

ClientConf Site::FirstConf() const {
  // A controller that has no use for users' names ignores them. One that needs them fails jobs.
  return ConfWith(ClientConf::Parse("ClusterName=unknown AuthInfo=use_client_ids"));
}

ClientConf Site::ConfWith(ClientConf learnt) const {
  // The rest of AuthInfo, such as munge's socket, is true only of the controller's own host.
  std::vector<std::string> options = text::Split(learnt.ValueOf("AuthInfo"));
  std::erase_if(options, [&](const std::string& option) {
    return !option.starts_with("ttl=") && !(option == "use_client_ids" && UsesSackd());
  });
  learnt.Set("AuthInfo", text::Join(options, ","));

  // The controller's own names may not resolve here. They are worth that risk only for a backup.
  ClientConf given = given_;
  if (!lists_all_controllers_ &&
      learnt.ValuesOf("SlurmctldHost").size() > given.ValuesOf("SlurmctldHost").size()) {
    for (const char* key : {"SlurmctldHost", "SlurmctldPort"}) given.Set(key, "");
  } else {
    for (const char* key : {"SlurmctldAddr", "SlurmctldPort"}) learnt.Set(key, "");
  }
  learnt.Override(given);
  if (UsesSackd()) learnt.Set("CredType", "cred/slurm");
  return learnt;
}

}  // namespace berth::launcher
