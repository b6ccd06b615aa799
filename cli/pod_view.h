#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/installation.h"

namespace berth::cli {

// A pod's standing with Slurm, as far as Kubernetes shows it. What is unknown is empty.
struct PodView {
  std::string ns;
  std::string name;
  std::string job_id;
  std::string partition;
  std::string user;
  // Gated, Waiting (it has no job), Queued, Starting, Running, Terminating, Succeeded or Failed.
  std::string state;
  std::string reason;  // One word, from Slurm or the kubelet.
  std::string message;
  std::string expected_start;
  std::string node;
  bool waiting_helps = true;  // False if it waits for something that somebody has to change.

  bool operator==(const PodView&) const = default;
};

// The installation that the pod names, or null.
const Installation* InstallationOf(const Pod& pod, const std::vector<Installation>& installations);
bool IsBerthPod(const Pod& pod, const std::vector<Installation>& installations);

// Those of the pod's owners, nearest first. Absent if one of them could not be read.
using OwnersAnnotations = std::optional<std::vector<StringMap>>;

PodView ViewOf(const nlohmann::json& object, const Installation* installation = nullptr,
               const OwnersAnnotations& owners = std::nullopt);

// The cause of the pod's state, in plain words.
std::string Explain(const PodView& view);

// Text from the cluster, made safe for a terminal.
std::string Printable(std::string_view text);

// Aligns rows. Columns only ever widen, so rows printed later line up too.
class QueueTable {
 public:
  explicit QueueTable(bool with_namespace);
  void Fit(const PodView& view);
  std::string Header() const;
  std::string Row(const PodView& view) const;

 private:
  std::string Line(const std::vector<std::string>& cells) const;

  bool with_namespace_;
  std::vector<std::size_t> widths_;
};

nlohmann::json ToJson(const PodView& view);

}  // namespace berth::cli
