#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "bridge/model/result.h"
#include "bridge/model/time.h"

namespace berth::kube {

inline constexpr std::string_view kMergePatch = "application/merge-patch+json";
inline constexpr std::string_view kStrategicPatch = "application/strategic-merge-patch+json";

struct Request {
  std::string method = "GET";
  std::string path;  // With its query, already escaped.
  std::string body;
  std::string_view content_type = "application/json";
  std::string_view accept = "application/json, */*";
};

struct Response {
  int status = 0;    // 0: no answer came, so the outcome of a write is unknown.
  std::string body;  // With status 0, what went wrong.
  Duration retry_after{0};

  bool Ok() const { return status >= 200 && status < 300; }
  // The API server's own message, or the transport's.
  std::string Problem() const;
};

// A connection to the API server. Calls block, and any thread may make them.
class Client {
 public:
  virtual ~Client() = default;
  // Gives up after 10 s of silence. A request is sent again when a reused connection turns out to
  // be closed, so a 409 or a 404 can be the answer to the echo of your own write.
  virtual Response Send(const Request& request) = 0;
  // Passes on each piece of a successful GET's body until it ends, `on_data` returns false or a
  // stop is requested. With timeoutSeconds in the query, it gives up after a silence 10 s longer
  // than that; otherwise it waits for ever. A stream that breaks off has status 0.
  virtual Response Stream(const std::string& path,
                          const std::function<bool(std::string_view)>& on_data,
                          std::stop_token stop) = 0;
  // The namespace of the service account or the kubeconfig context; else "default".
  virtual std::string DefaultNamespace() const = 0;
};

enum class Caller { kService, kPerson };

// With an empty path: $KUBECONFIG, else the pod's service account, else ~/.kube/config. For a
// person the last two change places, as in kubectl. An empty context is the current one.
[[nodiscard]] Result<std::unique_ptr<Client>> Connect(const std::string& kubeconfig,
                                                      const std::string& context = "",
                                                      Caller caller = Caller::kService);

// Percent-encodes one path segment or query value.
std::string Escape(std::string_view text);

}  // namespace berth::kube
