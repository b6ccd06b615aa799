#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "e2e/support/process.h"

namespace berth::e2e {

// A JSON value, read by JSON pointer: pod["/spec/nodeName"]. What is absent reads as empty.
class Object {
 public:
  Object() = default;
  static Object Parse(const std::string& json);

  bool Exists() const { return value_ != nullptr; }
  // A string's text, or any other value's JSON.
  std::string operator[](const std::string& pointer) const;
  Object At(const std::string& pointer) const;
  std::vector<Object> Items(const std::string& pointer = "/items") const;

  std::string Annotation(const std::string& key) const;
  std::string Label(const std::string& key) const;
  Object Condition(const std::string& type) const;

 private:
  std::shared_ptr<const nlohmann::json> value_;
};

// A request through one `kubectl proxy`, which costs far less than starting kubectl. It throws
// unless it succeeds.
Object ApiSend(const std::string& method, const std::string& path, const std::string& body = "");
// A missing object does not exist; any other error throws.
Object ApiGet(const std::string& path);

// By default a busybox pod for Berth that asks for 1 CPU and 64 MiB, has a grace period of 5 s,
// is never restarted, and runs until it is told to stop.
class Pod {
 public:
  explicit Pod(const std::string& name);

  Pod& Annotate(const std::string& key, const std::string& value);
  // The same, under the prefix sunk.coreweave.com/ or slurmjob.slinky.slurm.net/.
  Pod& Sunk(const std::string& key, const std::string& value);
  Pod& Slinky(const std::string& key, const std::string& value);
  Pod& Label(const std::string& key, const std::string& value);
  Pod& Request(const std::string& resource, const std::string& quantity);
  Pod& Gpus(int count);
  Pod& Grace(int seconds);
  Pod& Scheduler(const std::string& name);
  Pod& Namespace(const std::string& name);
  Pod& Script(const std::string& shell_script);
  // Shows the machine's SharedFolder() under the same path in the container.
  Pod& MountSharedFolder();
  Pod& Set(const std::string& pointer, const std::string& json);
  Pod& Remove(const std::string& pointer);

  std::string Json() const { return json_; }
  // Without name, kind and apiVersion: the `template` of a Job or a StatefulSet.
  std::string TemplateJson() const;

 private:
  Pod& SetText(const std::string& pointer, const std::string& text);

  std::string json_;
};

}  // namespace berth::e2e
