#pragma once

#include <string>
#include <vector>

#include "scheduler/placement/cluster.h"

// The questions that look at every Slurm node. Placement documents them.
namespace berth::placement {

struct Question {
  const std::vector<PodPtr>& pods;
  const JobRequest& request;
  const std::vector<std::string>& within;
  std::vector<std::string> partitions;  // Empty for any.
  bool heed_unsettled = false;
  bool slurm_waits = true;
  std::vector<std::size_t> places;
};

Feasibility Survey(const Cluster& cluster, const Question& question);

// The nodes that Slurm could choose for the request, as places in the cluster's slots. Those where
// it could start now come first.
std::vector<std::size_t> ListCandidates(const Cluster& cluster, const JobRequest& request,
                                        const std::vector<std::string>& excluded);

bool NeedsExternalJob(const Cluster& cluster, const Question& question);

std::uint32_t CountAllGpus(const Cluster& cluster, const Question& question);
std::vector<NodeRoom> SurveyRoom(const Cluster& cluster, const Pod& pod, const JobRequest& request,
                                 const std::vector<std::string>& excluded);

bool CouldEverHold(const Cluster& cluster, const std::vector<PodPtr>& pods, const Pod& crowd,
                   const JobRequest& request);

std::size_t CountNodesThatCouldHold(const Cluster& cluster, const Question& question);

std::string DescribeUnavailable(const Cluster& cluster, const JobRequest& request);

}  // namespace berth::placement
