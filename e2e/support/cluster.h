#pragma once

// The local cluster that BERTH_CLUSTER names, and its Slurm. Tests run from the repository's root.

#include <map>
#include <string>
#include <vector>

#include "e2e/support/process.h"

namespace berth::e2e {

const std::string& StateFolder();
// Writable by every user and visible on every node.
std::string SharedFolder();
// With the guard, `auto` picks allocation placeholders; without it, batch.
bool HasGuard();
// Such as "24.11".
std::string SlurmRelease();
// Of each node.
std::string NodeGpus();

std::string ReadSlurmConf();
// In one step: a slurmd that is still obeying the last reconfigure dies of an empty file.
void ReplaceSlurmConf(const std::string& content);

// The sum of the series that start with `prefix`: a name, or a name with labels. Throws if there
// is none. The ports of scheduler, scheduler2 and the webhook are 8080, 8090 and 8082.
double Metric(const std::string& prefix, int port = 8080);

// Slurm's fields by name. A field that is absent reads as empty.
class Record {
 public:
  std::string operator[](const std::string& field) const;
  void Add(const std::string& field, const std::string& value) { fields_.emplace(field, value); }

 private:
  std::map<std::string, std::string> fields_;
};

// Unfinished jobs: JobID, Name, State, Reason, NodeList, UserID, Partition and Comment.
std::vector<Record> Queue();
// `scontrol show job` or `scontrol show node`: JobState, NodeList, State, Reason...
Record ShowJob(const std::string& id);
Record ShowNode(const std::string& name);
// Jobs in sacct, which lags by up to 5 s: JobID, JobName, Partition, Account, UID, GID, QOS, WCKey,
// AllocCPUS, ReqMem, AllocTRES, State, ExitCode, NodeList, Submit, Start, End and Comment.
std::vector<Record> Sacct(const Words& options = {});

// Waits until sacct shows the job in a state that starts with `state`.
Record AwaitSacct(const std::string& id, const std::string& state);
// The same from the controller, which is quicker.
Record AwaitJobState(const std::string& id, const std::string& state);

// Submits a batch job as `uid` and returns its id.
std::string Sbatch(const Words& options, const std::string& script = "exec sleep 3600",
                   int uid = 0);

}  // namespace berth::e2e
