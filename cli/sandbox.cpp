#include "cli/sandbox.h"

#include "bridge/model/gpus.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <nlohmann/json.hpp>

#include "bridge/policy/egress.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth::cli {
namespace {

using nlohmann::json;

// Short enough for any usual KillWait, so that a sandbox runs without the webhook too.
constexpr Seconds kGracePeriod{5};

Result<std::pair<std::string, std::string>> SplitPair(std::string_view flag,
                                                      const std::string& pair) {
  const std::size_t equals = pair.find('=');
  if (equals == std::string::npos || equals == 0) {
    return Fail(fmt::format("{} is {}: write KEY=VALUE", flag, text::Quote(pair)));
  }
  return std::pair(pair.substr(0, equals), pair.substr(equals + 1));
}

Result<json> Annotations(const std::vector<std::string>& pairs) {
  json annotations = json::object();
  for (const std::string& pair : pairs) {
    const auto entry = SplitPair("--annotation", pair);
    if (!entry) return Fail(entry.error());
    auto [key, value] = *entry;
    if (key.find('/') == std::string::npos) {
      const auto setting = SettingNamed(key);
      key = setting ? std::string(KeyOf(*setting)) : std::string(names::kSunkPrefix) + key;
    }
    if (const auto intended = IntendedKey(key)) {
      return Fail(
          fmt::format("unknown annotation {}: {}", text::Quote(key), Suggest(key, *intended)));
    }
    if (const auto valid = SettingOf(key) ? CanonicalValue(key, value) : ""; !valid) {
      return Fail(valid.error());
    }
    annotations[key] = value;
  }
  return annotations;
}

Result<json> Container(const SandboxFlags& flags, const Profile& profile) {
  json container{{"name", "sandbox"}, {"image", flags.image}, {"command", flags.command}};
  for (const auto& [name, given, otherwise] :
       {std::tuple("cpu", flags.cpu, "1"), std::tuple("memory", flags.memory, "256Mi")}) {
    const auto preset = profile.default_requests.find(name);
    const std::string amount = !given.empty() ? given
                               : preset != profile.default_requests.end()
                                   ? FormatQuantity(preset->second)
                                   : otherwise;
    if (ParseQuantity(amount).value_or(Quantity()).milli <= 0) {
      return Fail(fmt::format("--{} is {}: use a quantity such as {}", name, text::Quote(amount),
                              otherwise));
    }
    container["resources"]["requests"][name] = amount;
  }
  if (flags.gpus > 0)
    container["resources"]["limits"][std::string(kNvidiaGpu)] = std::to_string(flags.gpus);
  for (const std::string& pair : flags.environment) {
    const auto entry = SplitPair("--env", pair);
    if (!entry) return Fail(entry.error());
    container["env"].push_back({{"name", entry->first}, {"value", entry->second}});
  }
  return container;
}

// The kubelet expands $(NAME) and turns $$ into $, which would change a shell command.
void KeepLiteral(json& text) {
  std::string escaped;
  for (const char c : text.get_ref<const std::string&>()) escaped.append(c == '$' ? 2 : 1, c);
  text = escaped;
}

json LabelsOfSandbox(const std::string& name) {
  return {{std::string(names::kSandbox), name}, {"app.kubernetes.io/managed-by", "kubectl-berth"}};
}

}  // namespace

Result<json> SandboxPod(const std::string& name, const SandboxFlags& flags,
                        const Installation& installation, const Profile& profile) {
  const auto annotations = Annotations(flags.annotations);
  if (!annotations) return annotations;
  auto container = Container(flags, profile);
  if (!container) return container;
  for (json& word : container->at("command")) KeepLiteral(word);
  for (json& variable : (*container)["env"]) KeepLiteral(variable.at("value"));

  json labels = LabelsOfSandbox(name);
  if (!profile.name.empty()) labels[std::string(names::kProfile)] = profile.name;
  const auto& known = installation.scheduler_names;
  const std::string scheduler = !profile.scheduler_name.empty() ? profile.scheduler_name
                                : known.empty()                 ? "slurm-scheduler"
                                                                : known.front();
  return json{
      {"apiVersion", "v1"},
      {"kind", "Pod"},
      {"metadata", {{"name", name}, {"labels", labels}, {"annotations", *annotations}}},
      {"spec",
       {{"schedulerName", scheduler},
        {"terminationGracePeriodSeconds", profile.grace_period.value_or(kGracePeriod).count()},
        {"restartPolicy", "Never"},
        {"automountServiceAccountToken", false},
        {"enableServiceLinks", false},
        {"containers", json::array({*container})}}}};
}

Result<json> SandboxNetworkPolicy(const std::string& name, const Profile& profile,
                                  std::string mode) {
  if (mode.empty()) mode = profile.default_egress;
  if (mode.empty()) return json();
  const auto found = profile.egress_modes.find(mode);
  if (found == profile.egress_modes.end()) {
    std::vector<std::string> known;
    for (const auto& entry : profile.egress_modes) known.push_back(entry.first);
    return Fail(fmt::format("unknown egress mode {}: {}", text::Quote(mode),
                            known.empty() ? "choose a --profile that has some"
                                          : "the profile has " + text::Join(known)));
  }
  if (found->second.type == "all") return json();
  return json{{"apiVersion", "networking.k8s.io/v1"},
              {"kind", "NetworkPolicy"},
              {"metadata", {{"name", name}, {"labels", LabelsOfSandbox(name)}}},
              {"spec",
               {{"podSelector", {{"matchLabels", {{std::string(names::kSandbox), name}}}}},
                {"policyTypes", {"Egress"}},
                {"egress", EgressRules(found->second)}}}};
}

std::string UserNamespace(const Profile& profile, const std::string& user) {
  const std::string wanted =
      (profile.namespace_prefix.empty() ? profile.name + "-" : profile.namespace_prefix) + user;
  // A double hyphen marks a name that had to be changed, so no plain name can equal one.
  if (text::IsDnsLabel(wanted) && wanted.find("--") == std::string::npos) return wanted;
  std::string name = text::Lower(wanted.substr(0, 45));
  for (char& c : name) {
    if (!text::IsDnsLabel({&c, 1})) c = '-';
  }
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(wanted.data()), wanted.size(), digest);
  name += "--";
  for (int i = 0; i < 8; ++i) name += fmt::format("{:02x}", digest[i]);
  return name;
}

}  // namespace berth::cli
