#pragma once

#include <algorithm>

#include "scheduler/sim/fake_dra.h"

namespace berth::sim {

// The writes that a site's policy can refuse.
enum class Write {
  kBind,
  kCondition,
  kDelete,
  kVolume,
  kClaim,
  kComplete,
  kCancel,
  kAmend,
  kExclude,
  kComment,
  kDrain,
  kNode,
  kResize
};

// Everything but Berth.
struct World {
  World(Timeline& time, Site settings) : timeline(time), site(std::move(settings)) {
    slurm.is_awaited = [this](JobId id) {
      return std::ranges::any_of(kubernetes.pods, [id](const auto& entry) {
        const PodLife& life = *entry.second;
        return life.parent && life.parent->job.id == id && !life.job;
      });
    };
  }

  // Berth cannot be expected to act until some time after this.
  void DisturbUntil(Time time) { disturbed_until = std::max(disturbed_until, time); }
  bool Faulty() { return timeline.Now() < faulty_until && timeline.Percent(fault_percent); }

  Timeline& timeline;
  const Site site;
  FakeSlurm slurm{timeline, site};
  FakeKubernetes kubernetes{timeline, site};
  FakeDra dra{timeline, site, kubernetes};

  // What Berth's adapter remembers.
  std::shared_ptr<const std::vector<Job>> last_list;
  Time last_listed_at;

  int fault_percent = 0;  // The share of calls that are lost, late or repeated, until faulty_until.
  Time faulty_until;
  Time slurm_down_until;
  Time slurm_hung_until;  // As when munge hangs: calls wait, before or after they take effect.
  Time api_down_until;
  Time disturbed_until;
  std::map<std::string, std::vector<Pod>> templates;  // By controller, one for each of its pods.
  std::map<std::string, int> revisions;               // Of those.
  std::map<PosixName, PosixIds> users;
  std::map<Write, std::string> refusals;  // With the refuser's words.
};

}  // namespace berth::sim
