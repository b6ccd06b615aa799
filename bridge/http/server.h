#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/model/time.h"

namespace berth::http {

class KeyPair;

struct Request {
  std::string method;
  std::string path;  // Without the query.
  std::string content_type;
  std::string body;
  std::string query;
  std::string authorization;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers;
};

// May be called once, from any thread, even after the server has gone.
using Reply = std::function<void(Response)>;
// Runs on a server thread, so it must not block.
using Handler = std::function<void(Request, Reply)>;

struct ServerOptions {
  std::string listen;            // HOST:PORT or :PORT. Port 0 picks a free one.
  std::string certificate_file;  // With key_file, turns on TLS. Both are read again when changed.
  std::string key_file;
  std::shared_ptr<const KeyPair> key_pair;  // In place of those two.
  std::size_t max_header_bytes = 8192;
  std::size_t max_body_bytes = 0;
  // Of all large bodies together, from a request's header until its handler drops the Reply.
  std::size_t max_bytes_held = SIZE_MAX;
  // At the limit, the connection that has been silent longest makes way for a new one.
  std::size_t max_connections = 512;
  Duration request_timeout{5000};  // To receive a whole request, and again to answer it.
  Duration idle_timeout{90'000};   // Between requests on one connection.
  int threads = 1;
};

// Serves from Start until it is destroyed.
class Server {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Server>> Start(ServerOptions options,
                                                             Handler handler);
  virtual ~Server() = default;
  virtual int Port() const = 0;
};

}  // namespace berth::http
