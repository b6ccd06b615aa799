// auth/slurm. libslurm's own calls for this would tie the client to one release of Slurm, so this
// speaks to the socket that sackd, slurmd and slurmctld each serve.

#include <glob.h>

#include <algorithm>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/endian/buffers.hpp>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"
#include "issuer/proof/signer.h"

namespace berth::issuer {
namespace {

using SackStream = boost::asio::local::stream_protocol::iostream;
using Word = boost::endian::big_uint32_buf_t;

constexpr std::uint16_t kProtocolOf2311 = 40 << 8;
constexpr std::uint32_t kCreate = 64001;
constexpr std::uint32_t kVerify = 64002;
constexpr std::uint32_t kAnyReader = UINT32_MAX;
constexpr std::uint32_t kLongestToken = 1 << 20;

template <typename Buffer = Word>
std::string Packed(std::size_t number) {
  const Buffer buffer(static_cast<typename Buffer::value_type>(number));
  return {reinterpret_cast<const char*>(buffer.data()), sizeof buffer};
}

// In libslurm's order. From 25.05 a daemon's folder may have the cluster's name.
std::vector<std::string> FindSockets() {
  if (const char* named = std::getenv("SLURM_SACK_SOCKET")) return {named};
  glob_t found{};
  glob("/run/{slurm,slurmctld,slurmdbd,slurm-*}/sack.socket", GLOB_BRACE, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// Returns the first word of the reply.
Result<std::uint32_t> Call(SackStream& stream, std::uint32_t procedure, const std::string& body) {
  for (const std::string& path : FindSockets()) {
    if (path.size() >= sizeof(sockaddr_un::sun_path)) continue;
    stream.close();
    stream.clear();
    stream.expires_after(std::chrono::seconds(10));
    stream.connect(boost::asio::local::stream_protocol::endpoint(path));
    stream << Packed<boost::endian::big_uint16_buf_t>(kProtocolOf2311) +
                  Packed(2 * sizeof(Word) + body.size()) + Packed(procedure) + body
           << std::flush;
    Word word(0);
    if (stream.read(reinterpret_cast<char*>(word.data()), sizeof word)) return word.value();
  }
  return Fail(
      "no sackd or slurmd answers at /run/slurm/sack.socket: start one, or name its socket in "
      "SLURM_SACK_SOCKET");
}

// JWT's own parts use the URL alphabet, with no padding.
std::string FromAnyBase64(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - text.size() % 4) % 4, '=');
  return kube::FromBase64(text).value_or("");
}

class SackSigner final : public Signer {
 public:
  Result<std::string> Sign(std::string_view payload) const override {
    SackStream stream;
    const auto size =
        Call(stream, kCreate, Packed(kAnyReader) + Packed(payload.size()).append(payload));
    if (!size) return Fail(size.error());
    std::string token(*size <= kLongestToken ? *size : 0, '\0');
    if (token.empty() || !stream.read(token.data(), *size))
      return Fail("auth/slurm made no credential; the log of sackd or slurmd says why");
    token.pop_back();  // Its NUL.
    return token;
  }

  Result<Signed> Verify(const std::string& token) const override {
    // The daemon would stop reading at a NUL, and so judge other text than is read below.
    if (token.find('\0') != std::string::npos || std::ranges::count(token, '.') != 2)
      return Fail("it is no credential of auth/slurm");
    SackStream stream;
    const auto code = Call(stream, kVerify, Packed(token.size() + 1) + token + '\0');
    if (!code) return Fail(code.error());
    if (*code != 0) return Fail("auth/slurm refuses it: it has expired, or is of another cluster");
    const std::size_t start = token.find('.') + 1;
    const auto claims =
        kube::ParseJson(FromAnyBase64(token.substr(start, token.rfind('.') - start)));
    if (!claims || !kube::Field(*claims, "uid").is_number_unsigned())
      return Fail("it names no uid");
    return Signed{claims->at("uid"), FromAnyBase64(kube::TextOf(kube::Field(*claims, "payload")))};
  }
};

}  // namespace

std::shared_ptr<Signer> MakeSackSigner() { return std::make_shared<SackSigner>(); }

}  // namespace berth::issuer
