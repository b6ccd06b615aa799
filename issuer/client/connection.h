#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bridge/model/result.h"
#include "issuer/client/endpoints.h"

namespace berth::issuer {

struct Reply {
  unsigned status = 0;
  std::string body;
};

// One HTTPS connection, and so one replica. It takes any certificate: the caller must check it.
class Connection {
 public:
  [[nodiscard]] static Result<std::shared_ptr<Connection>> Open(const Endpoint& endpoint);
  virtual ~Connection() = default;

  virtual std::string PeersCertificate() = 0;  // Its digest.
  // A GET, or with a body a POST.
  virtual Result<Reply> Send(std::string_view path, const std::string& body) = 0;
};

}  // namespace berth::issuer
