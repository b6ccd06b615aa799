#include "e2e/support/kubernetes.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "e2e/support/cluster.h"

namespace berth::e2e {
namespace {

using nlohmann::json;

std::string Escape(const std::string& key) {
  return (json::json_pointer() / key).to_string().substr(1);
}

class Proxy {
 public:
  Proxy() {
    Await("kubectl proxy", [this] { return Contains(process_.OutputSoFar().out, "serve"); });
  }

  // HTTP/1.0, so that the reply is not chunked and ends with the connection.
  std::string Send(const std::string& method, const std::string& path,
                   const std::string& body) const {
    sockaddr_un address{.sun_family = AF_UNIX};
    socket_path_.copy(address.sun_path, sizeof address.sun_path - 1);
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const timeval limit{.tv_sec = 30};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    const std::string request =
        method + " " + path + " HTTP/1.0\r\nHost: localhost\r\n" +
        "Content-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) +
        "\r\n\r\n" + body;
    std::string reply;
    if (connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
        send(connection, request.data(), request.size(), MSG_NOSIGNAL) > 0) {
      std::array<char, 16384> buffer{};
      for (ssize_t size = 0; (size = read(connection, buffer.data(), buffer.size())) > 0;) {
        reply.append(buffer.data(), size);
      }
    }
    close(connection);
    return reply;
  }

 private:
  std::string socket_path_ = StateFolder() + "/proxy-" + std::to_string(getpid());
  Process process_{InCluster({"kubectl", "proxy", "--unix-socket", socket_path_})};
};

}  // namespace

Object Object::Parse(const std::string& text) {
  auto value = std::make_shared<json>(json::parse(text, nullptr, false));
  if (value->is_discarded()) throw Failure("not JSON: " + text);
  Object object;
  object.value_ = std::move(value);
  return object;
}

Object Object::At(const std::string& pointer) const {
  const json::json_pointer path(pointer);
  Object part;
  if (value_ && value_->contains(path) && !value_->at(path).is_null()) {
    part.value_ = std::shared_ptr<const json>(value_, &value_->at(path));
  }
  return part;
}

std::string Object::operator[](const std::string& pointer) const {
  const Object part = At(pointer);
  if (!part.Exists()) return "";
  return part.value_->is_string() ? part.value_->get<std::string>() : part.value_->dump();
}

std::vector<Object> Object::Items(const std::string& pointer) const {
  const Object list = At(pointer);
  std::vector<Object> items;
  for (size_t index = 0; list.Exists() && index < list.value_->size(); ++index) {
    items.push_back(list.At("/" + std::to_string(index)));
  }
  return items;
}

std::string Object::Annotation(const std::string& key) const {
  return (*this)["/metadata/annotations/" + Escape(key)];
}

std::string Object::Label(const std::string& key) const {
  return (*this)["/metadata/labels/" + Escape(key)];
}

Object Object::Condition(const std::string& type) const {
  for (const Object& condition : Items("/status/conditions")) {
    if (condition["/type"] == type) return condition;
  }
  return {};
}

Object ApiSend(const std::string& method, const std::string& path, const std::string& body) {
  static const Proxy proxy;
  const std::string reply = proxy.Send(method, path, body);
  const size_t start = reply.find("\r\n\r\n");
  if (method == "GET" && reply.starts_with("HTTP/1.0 404")) return {};
  if (!reply.starts_with("HTTP/1.0 20") || start == std::string::npos) {
    throw Failure(method + " " + path + " gave: " + reply);
  }
  return Object::Parse(reply.substr(start));
}

Object ApiGet(const std::string& path) { return ApiSend("GET", path); }

Pod::Pod(const std::string& name)
    : json_(R"({
  "apiVersion": "v1", "kind": "Pod",
  "spec": {"restartPolicy": "Never", "automountServiceAccountToken": false,
           "containers": [{"name": "main", "image": "busybox:stable"}]}})") {
  SetText("/metadata/name", name).Scheduler("slurm-scheduler").Grace(5);
  Request("cpu", "1").Request("memory", "64Mi").Script("trap 'exit 0' TERM; sleep 3600 & wait");
}

Pod& Pod::Set(const std::string& pointer, const std::string& value) {
  json pod = json::parse(json_);
  pod[json::json_pointer(pointer)] = json::parse(value);
  json_ = pod.dump();
  return *this;
}

Pod& Pod::SetText(const std::string& pointer, const std::string& text) {
  return Set(pointer, json(text).dump());
}

Pod& Pod::Remove(const std::string& pointer) {
  json pod = json::parse(json_);
  const json::json_pointer path(pointer);
  pod.at(path.parent_pointer()).erase(path.back());
  json_ = pod.dump();
  return *this;
}

Pod& Pod::Annotate(const std::string& key, const std::string& value) {
  return SetText("/metadata/annotations/" + Escape(key), value);
}

Pod& Pod::Sunk(const std::string& key, const std::string& value) {
  return Annotate("sunk.coreweave.com/" + key, value);
}

Pod& Pod::Slinky(const std::string& key, const std::string& value) {
  return Annotate("slurmjob.slinky.slurm.net/" + key, value);
}

Pod& Pod::Label(const std::string& key, const std::string& value) {
  return SetText("/metadata/labels/" + Escape(key), value);
}

Pod& Pod::Request(const std::string& resource, const std::string& quantity) {
  return SetText("/spec/containers/0/resources/requests/" + Escape(resource), quantity);
}

Pod& Pod::Gpus(int count) {
  return Set("/spec/containers/0/resources/limits/nvidia.com~1gpu", std::to_string(count));
}

Pod& Pod::Grace(int seconds) {
  return Set("/spec/terminationGracePeriodSeconds", std::to_string(seconds));
}

Pod& Pod::Scheduler(const std::string& name) { return SetText("/spec/schedulerName", name); }

Pod& Pod::Namespace(const std::string& name) { return SetText("/metadata/namespace", name); }

Pod& Pod::Script(const std::string& shell_script) {
  return Set("/spec/containers/0/command", json({"sh", "-c", shell_script}).dump());
}

Pod& Pod::MountSharedFolder() {
  SetText("/spec/volumes/0/name", "shared");
  SetText("/spec/volumes/0/hostPath/path", SharedFolder());
  SetText("/spec/containers/0/volumeMounts/0/name", "shared");
  return SetText("/spec/containers/0/volumeMounts/0/mountPath", SharedFolder());
}

std::string Pod::TemplateJson() const {
  return Pod(*this).Remove("/apiVersion").Remove("/kind").Remove("/metadata/name").Json();
}

}  // namespace berth::e2e
