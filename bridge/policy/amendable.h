#pragma once

#include <set>

#include "bridge/model/annotations.h"
#include "bridge/model/job.h"

// What Slurm lets a job's owner change while it waits in the queue.
namespace berth {

using SettingSet = std::set<names::Setting>;

bool IsAmendable(names::Setting setting);
// Whether an update can give the setting the value that it has in `request`. Some have no word for
// "the default".
bool CanAmendTo(names::Setting setting, const JobRequest& request);

// Only the amendable ones.
SettingSet SettingsThatDiffer(const JobRequest& a, const JobRequest& b);
void CopySettings(const SettingSet& settings, const JobRequest& from, JobRequest& to);

// Whether a job that was made for `before` cannot be amended to do for `after`.
bool NeedsNewJob(const JobRequest& before, const JobRequest& after);

std::uint32_t CountRequiredNodes(const JobRequest& request);

}  // namespace berth
