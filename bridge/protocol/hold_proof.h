#pragma once

#include <string>
#include <string_view>

#include "bridge/model/ids.h"

// How Berth and a placeholder's nodes know each other's word, with no key on the nodes. Slurm
// carries a job's variables to them, and nobody on the network can alter those. The other half of
// this is scheduler/node/berth-epilog.
namespace berth {

// An installation's key. Every secret of a job follows from it and the job's nonce, so a new leader
// has them too.
class HoldKey {
 public:
  explicit HoldKey(std::string bytes) : bytes_(std::move(bytes)) {}

  // It cannot be foreseen, or its release could be asked for before the job exists.
  std::string NonceFor(const WorkloadKey& key, std::string_view occasion) const;
  // The job carries its digest, and Berth reveals it with the answer `released`.
  std::string ReleaseSecret(const WorkloadKey& key, std::string_view nonce) const;
  // A batch placeholder carries this itself.
  std::string StartSecret(const WorkloadKey& key, std::string_view nonce) const;

 private:
  std::string Sign(std::string_view purpose, const WorkloadKey& key, std::string_view text) const;

  std::string bytes_;
};

// As `sha256sum <<<LINE` prints it.
std::string DigestOfLine(std::string_view line);
// A script's proof that it has started. It is of no use for another node or job.
std::string ProofOfStart(std::string_view start_secret, JobId job, std::string_view node);
// Berth's proof that the script need say so no more.
std::string ProofOfBinding(std::string_view start_secret, JobId job);
// Takes the same time wherever they differ.
bool IsSameProof(std::string_view given, std::string_view expected);

}  // namespace berth
