#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/result.h"
#include "bridge/slurm/versions.h"

namespace berth::slurm {

// A job_desc_msg_t, and the strings that it points to.
class Description {
 public:
  Description();
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  // Fails for what this release of Slurm cannot express.
  [[nodiscard]] Result<void> Describe(const Submission& submission, std::string_view script);
  // All but the comment. The excluded nodes go with any change, since they follow from the rest.
  void Describe(const Amendment& amendment);
  char* Keep(std::string_view text);

  job_desc_msg_t message{};

 private:
  char* KeepUnlessEmpty(std::string_view text);

  std::deque<std::string> strings_;
  std::vector<char*> environment_;
};

}  // namespace berth::slurm
