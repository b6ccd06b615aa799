#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "bridge/kube/client.h"
#include "bridge/kube/tls.h"

namespace berth::kube {

struct Exchange {
  const Request& request;
  std::string_view bearer_token;
  std::optional<Duration> silence_limit;
  // When set, it takes a successful response's body, on the caller's thread, and the server is
  // read no faster than it returns. Returning false ends the exchange.
  std::function<bool(std::string_view)> on_data;
  std::stop_token stop;
};

// HTTP to one server over pooled connections. This is all that Berth asks of an HTTP library.
class Transport {
 public:
  // `tls` is null for http://.
  [[nodiscard]] static Result<std::shared_ptr<Transport>> Open(const std::string& server,
                                                               std::shared_ptr<TlsClient> tls);
  virtual ~Transport() = default;
  // Blocks. Thread-safe. Follows no redirect.
  virtual Response Perform(const Exchange& exchange) = 0;
};

}  // namespace berth::kube
