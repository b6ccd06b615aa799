#include "scheduler/runtime/hold_key.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"

namespace berth::runtime {
namespace {

constexpr int kHoldKeyBytes = 32;

}  // namespace

Result<std::string> ObtainHoldKey(kube::Client& client, const Config& config) {
  const std::string name = config.instance + "-hold";
  const std::string secrets =
      fmt::format("/api/v1/namespaces/{}/secrets", kube::Escape(config.own_namespace));
  const std::string path = secrets + "/" + kube::Escape(name);
  const auto failure = [&](const std::string& problem) {
    return Fail(fmt::format("Secret {}, which the chart makes and lets Berth get and patch: {}",
                            name, problem));
  };

  const kube::Response read = client.Send({.path = path});
  if (!read.Ok() && read.status != 404) return failure(read.Problem());
  const auto secret = kube::ParseJson(read.Ok() ? read.body : "{}");
  if (!secret) return failure(secret.error());
  std::string key =
      kube::FromBase64(kube::TextOf(kube::Field(*secret, "data", "key"))).value_or("");
  if (key.size() >= kHoldKeyBytes) return key;
  if (!key.empty()) return failure("its key is shorter than 32 bytes; remove it to get a new one");

  key.resize(kHoldKeyBytes);
  if (RAND_bytes(reinterpret_cast<unsigned char*>(key.data()), kHoldKeyBytes) != 1) {
    return failure("there are no random bytes for a key");
  }
  // The resource version lets only one replica's key in.
  const std::string body = kube::DumpJson(
      {{"metadata",
        {{"name", name},
         {"resourceVersion", kube::TextOf(kube::Field(*secret, "metadata", "resourceVersion"))}}},
       {"data", {{"key", kube::ToBase64(key)}}}});
  const kube::Response written = read.Ok() ? client.Send({"PATCH", path, body, kube::kMergePatch})
                                           : client.Send({"POST", secrets, body});
  if (!written.Ok()) return failure(written.Problem());
  return key;
}

}  // namespace berth::runtime
