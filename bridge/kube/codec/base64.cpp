#include "bridge/kube/codec/base64.h"

#include <openssl/evp.h>

#include <algorithm>

namespace berth::kube {
namespace {

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string ToBase64(std::string_view bytes) {
  std::string input(bytes);
  std::string text((input.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(Bytes(text), Bytes(input), static_cast<int>(input.size()));
  return text;
}

std::optional<std::string> FromBase64(std::string_view text) {
  std::string input(text);
  std::erase_if(input, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  std::string bytes(input.size(), '\0');
  const int size = EVP_DecodeBlock(Bytes(bytes), Bytes(input), static_cast<int>(input.size()));
  // OpenSSL decodes padding as zeros, wherever it stands.
  const int padding = input.ends_with("==") ? 2 : input.ends_with('=') ? 1 : 0;
  if (size < padding || std::count(input.begin(), input.end(), '=') != padding) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

}  // namespace berth::kube
