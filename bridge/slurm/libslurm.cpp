#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <mutex>
#include <span>

#include "bridge/directory/directory.h"
#include "bridge/slurm/acting_as.h"
#include "bridge/slurm/call.h"
#include "bridge/slurm/max_wall.h"
#include "bridge/slurm/memory_rules.h"
#include "bridge/slurm/messages.h"
#include "bridge/slurm/node_line.h"
#include "bridge/slurm/preemption.h"
#include "bridge/slurm/records.h"
#include "bridge/slurm/slurm.h"
#include "bridge/slurm/submitting.h"
#include "bridge/slurm/words/words.h"

namespace berth::slurm {
namespace {

constexpr Seconds kLongestWithoutFullList{10};
constexpr std::size_t kLongList = 4000;

tl::unexpected<SlurmError> CannotActAs(std::uint32_t user_id, std::uint32_t group_id) {
  return Refused(fmt::format(
      "Berth cannot act as uid {} and gid {}; run it as root with CAP_SETUID and CAP_SETGID",
      user_id, group_id));
}

SlurmResult<void> Update(JobId id, Description& update) {
  versions::IdIn(update.message) = id.value;
  return Ask([&] { return slurm_update_job(&update.message); });
}

SlurmResult<void> UpdateAsOwner(const Job& job, Description& update) {
  const ActingAs owner(job.user_id, job.group_id);
  if (!owner.Succeeded()) return CannotActAs(job.user_id, job.group_id);
  return Update(job.id, update);
}

SlurmResult<void> Outcome(int rc) {
  if (rc != SLURM_SUCCESS) return Failure(ErrorOf(rc));
  return {};
}

SlurmResult<void> OutcomeOfEnding(int rc) {
  const int error = ErrorOf(rc);
  if (error == ESLURM_ALREADY_DONE || error == ESLURM_INVALID_JOB_ID) return {};
  return Outcome(error);
}

SlurmResult<void> UpdateNode(std::string name, std::uint32_t state, std::string reason) {
  update_node_msg_t update;
  slurm_init_update_node_msg(&update);
  update.node_names = name.data();
  update.node_state = state;
  if (!reason.empty()) update.reason = reason.data();
  return Outcome(slurm_update_node(&update));
}

SlurmResult<Owned<partition_info_msg_t>> LoadPartitions() {
  partition_info_msg_t* loaded = nullptr;
  if (const int rc = slurm_load_partitions(0, &loaded, SHOW_ALL)) return Failure(ErrorOf(rc));
  return Owned<partition_info_msg_t>(loaded, slurm_free_partition_info_msg);
}

SlurmResult<std::vector<std::string>> LoadSuspendableQos(const slurm_conf_t& conf) {
  if (!MaySuspendByQos(conf)) return {};
  assoc_mgr_info_request_msg_t request{.flags = ASSOC_MGR_INFO_FLAG_QOS};
  assoc_mgr_info_msg_t* loaded = nullptr;
  if (const int rc = slurm_load_assoc_mgr_info(&request, &loaded)) return Failure(ErrorOf(rc));
  if (loaded == nullptr) return Failure(SLURM_UNEXPECTED_MSG_ERROR);
  const Owned<assoc_mgr_info_msg_t> owned(loaded, slurm_free_assoc_mgr_info_msg);
  return SuspendableQos(conf, *loaded);
}

class LibSlurm final : public Slurm {
 public:
  LibSlurm() {
    InterceptMessages();
    slurm_init(nullptr);
  }

  SlurmResult<Job> Submit(const Submission& submission, std::string_view script) override {
    return AsOwner(submission, script, [&](Descriptions& components) {
      const bool is_allocation =
          submission.kind == PlaceholderKind::kAllocation && components.size() == 1;
      return is_allocation ? Allocate(components.front().message, Site()->starts_at_once)
                           : SubmitBatch(components);
    });
  }

  SlurmResult<Job> Test(const Submission& submission) override {
    // A site's plugin tells a batch job from an allocation by its script.
    return AsOwner(submission, "#!/bin/sh\n", Estimate);
  }

  SlurmResult<std::optional<Job>> ReadJob(JobId id) override {
    job_info_msg_t* loaded = nullptr;
    // Without SHOW_LOCAL, libslurm would first ask whether there is a federation.
    if (const int rc = slurm_load_job(&loaded, versions::JobArgument(id.value),
                                      SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL)) {
      const int error = ErrorOf(rc);
      if (error == ESLURM_INVALID_JOB_ID) return std::nullopt;
      return Failure(error);
    }
    const Owned<job_info_msg_t> owned(loaded, versions::FreeJobs);
    // The id of an array brings all of its tasks too.
    std::vector<Job> components;
    for (const slurm_job_info_t& record : std::span(loaded->job_array, loaded->record_count)) {
      if (versions::IdIn(record) != id.value && record.het_job_id != id.value) continue;
      Job& job = components.emplace_back(DecodeJob(record));
      Site()->Complete(job);
      if (job.state == JobState::kRunning && !job.starting && !Site()->starts_at_once) {
        constexpr int kReady = READY_NODE_STATE | READY_JOB_STATE | READY_PROLOG_STATE;
        const int readiness = slurm_job_node_ready(versions::JobArgument(job.id.value));
        job.starting = readiness < 0 || (readiness & kReady) != kReady;
      }
    }
    if (components.empty()) return std::nullopt;
    return JoinComponents(std::move(components));
  }

  SlurmResult<std::shared_ptr<const std::vector<Job>>> ListJobs() override {
    const std::lock_guard lock(listing_mutex_);
    // Backfill sets a job's expected start without counting that as a change.
    const auto now = std::chrono::steady_clock::now();
    if (now > loaded_at_ + kLongestWithoutFullList) listed_at_ = 0;
    job_info_msg_t* loaded = nullptr;
    if (const int rc = slurm_load_jobs(listed_at_, &loaded, SHOW_ALL | SHOW_LOCAL)) {
      const int error = ErrorOf(rc);
      if (error == SLURM_NO_CHANGE_IN_DATA && listing_) return Remember(listing_, now);
      listed_at_ = 0;
      Remember(nullptr, now);
      return Failure(error);
    }
    Owned<job_info_msg_t> owned(loaded, versions::FreeJobs);
    std::vector<Job> jobs;
    jobs.reserve(loaded->record_count);
    const auto site = Site();
    for (const slurm_job_info_t& record : std::span(loaded->job_array, loaded->record_count)) {
      site->Complete(jobs.emplace_back(DecodeJob(record)));
    }
    std::sort(jobs.begin(), jobs.end(), [](const Job& a, const Job& b) { return a.id < b.id; });
    listed_at_ = loaded->last_update;
    loaded_at_ = now;
    owned.reset();
    // libslurm needs 2.5 KB a job while it reads a list, which malloc would keep.
    if (jobs.size() > kLongList) malloc_trim(0);
    return Remember(std::make_shared<const std::vector<Job>>(std::move(jobs)), now);
  }

  std::optional<Job> Recall(JobId id) override {
    const std::lock_guard lock(recall_mutex_);
    if (!listing_ || std::chrono::steady_clock::now() > confirmed_at_ + kRecallTime)
      return std::nullopt;
    const auto found = std::ranges::lower_bound(*listing_, id, {}, &Job::id);
    return found != listing_->end() && found->id == id ? std::optional(*found) : std::nullopt;
  }

  SlurmResult<void> Complete(JobId id, int exit_code) override {
    // Slurm takes a wait status, whose second byte is the exit code.
    const int code = exit_code >= 0 && exit_code <= 255 ? exit_code : 1;
    return OutcomeOfEnding(versions::CompleteJob(id.value, code << 8));
  }

  SlurmResult<void> Cancel(JobId id) override {
    return OutcomeOfEnding(slurm_kill_job(versions::JobArgument(id.value), SIGKILL, 0));
  }

  SlurmResult<void> Exclude(const Job& job, const std::string& host_list) override {
    Description update;
    update.message.exc_nodes = update.Keep(host_list);
    return UpdateAsOwner(job, update);
  }

  SlurmResult<void> Amend(const Job& job, const Amendment& amendment) override {
    Description update;
    update.Describe(amendment);
    return UpdateAsOwner(job, update);
  }

  SlurmResult<void> Adjust(JobId id, const Adjustment& adjustment) override {
    if (adjustment.minutes) {
      if (auto allowed = CheckMaxWall(id, *adjustment.minutes); !allowed) return allowed;
    }
    Description update;
    if (adjustment.comment) update.message.comment = update.Keep(*adjustment.comment);
    if (adjustment.admin_comment)
      update.message.admin_comment = update.Keep(*adjustment.admin_comment);
    update.message.time_limit = adjustment.minutes.value_or(NO_VAL);
    return Update(id, update);
  }

  std::optional<PosixIds> LookUp(const PosixName& name) override { return directory::LookUp(name); }

  SlurmResult<SlurmSettings> ReadSettings() override {
    slurm_conf_t* loaded = nullptr;
    if (const int rc = slurm_load_ctl_conf(0, &loaded)) return Failure(ErrorOf(rc));
    const Owned<slurm_conf_t> conf(loaded, versions::FreeConf);
    Learn([&](SiteFacts& site) {
      site.cluster = versions::Text(conf->cluster_name);
      site.starts_at_once = StartsAtOnce(*conf);
      site.counts_memory = (conf->select_type_param & versions::kCountsMemory) != 0;
    });
    const auto partitions = LoadPartitions();
    if (!partitions) return tl::unexpected(partitions.error());
    return LoadSuspendableQos(*conf).map([&](std::vector<std::string> qos) {
      SlurmSettings settings = DecodeSettings(*conf, **partitions);
      settings.suspendable_qos = std::move(qos);
      Learn([&](SiteFacts& site) { site.partitions = settings.partitions; });
      return settings;
    });
  }

  SlurmResult<std::vector<SlurmNode>> ListNodes() override {
    // Partitions come first: a node added in between is then not taken for a hidden one.
    const auto partitions = LoadPartitions();
    if (!partitions) return tl::unexpected(partitions.error());
    node_info_msg_t* loaded = nullptr;
    if (const int rc = slurm_load_node(0, &loaded, SHOW_ALL | SHOW_FUTURE | SHOW_LOCAL)) {
      return Failure(ErrorOf(rc));
    }
    const Owned<node_info_msg_t> nodes(loaded, versions::FreeNodes);
    auto decoded = DecodeNodes(*nodes, **partitions, Site()->counts_memory);
    Learn([&](SiteFacts& site) { site.memory = MemoryRules(decoded); });
    return decoded;
  }

  SlurmResult<std::vector<SlurmReservation>> ListReservations() override {
    reserve_info_msg_t* loaded = nullptr;
    if (const int rc = slurm_load_reservations(0, &loaded)) return Failure(ErrorOf(rc));
    const Owned<reserve_info_msg_t> owned(loaded, slurm_free_reservation_info_msg);
    return DecodeReservations(*loaded);
  }

  SlurmResult<SlurmNode> ReadNode(const std::string& name) override {
    node_info_msg_t* loaded = nullptr;
    if (const int rc = slurm_load_node_single(&loaded, std::string(name).data(), SHOW_ALL)) {
      return Failure(ErrorOf(rc));
    }
    const Owned<node_info_msg_t> owned(loaded, versions::FreeNodes);
    if (loaded->record_count == 0 || loaded->node_array[0].name == nullptr) {
      return Failure(ESLURM_INVALID_NODE_NAME);
    }
    return DecodeNode(loaded->node_array[0]);
  }

  SlurmResult<void> Drain(const std::string& node, const std::string& reason) override {
    return UpdateNode(node, NODE_STATE_DRAIN, reason);
  }

  SlurmResult<void> Undrain(const std::string& node) override {
    return UpdateNode(node, NODE_STATE_UNDRAIN, "");
  }

  SlurmResult<void> CreateNode(const ExternalNode& node) override {
    std::string line = NodeLineOf(node);
    update_node_msg_t message;
    slurm_init_update_node_msg(&message);
    message.extra = line.data();
    return Ask([&] { return slurm_create_node(&message); });
  }

  SlurmResult<void> DeleteNode(const std::string& node) override {
    std::string name = node;
    update_node_msg_t message;
    slurm_init_update_node_msg(&message);
    message.node_names = name.data();
    return Ask([&] { return slurm_delete_node(&message); });
  }

 private:
  using Listing = std::shared_ptr<const std::vector<Job>>;

  Listing Remember(Listing listing, std::chrono::steady_clock::time_point asked_at) {
    const std::lock_guard lock(recall_mutex_);
    confirmed_at_ = asked_at;
    return listing_ = std::move(listing);
  }

  SlurmResult<void> CheckMaxWall(JobId id, std::uint32_t minutes) {
    const auto job = ReadJob(id);
    if (!job) return tl::unexpected(job.error());
    if (!*job) return Failure(ESLURM_INVALID_JOB_ID);
    return LoadPartitions()
        .and_then([&](const auto& partitions) {
          return ReadMaxWall((*job)->Components().front(), *partitions);
        })
        .and_then([&](std::uint32_t most) -> SlurmResult<void> {
          if (minutes > most) return Refused("the time limit is over the user's MaxWall");
          return {};
        });
  }

  // What the last reads of the configuration and the nodes showed.
  struct SiteFacts {
    std::string cluster;
    bool starts_at_once = false;
    bool counts_memory = true;
    MemoryRules memory;
    std::vector<SlurmPartition> partitions;

    void Complete(Job& job) const {
      memory.Correct(job);
      Interpret(job, partitions);
    }
  };

  std::shared_ptr<const SiteFacts> Site() const {
    const std::lock_guard lock(site_mutex_);
    return site_;
  }

  void Learn(const std::function<void(SiteFacts&)>& edit) {
    const std::lock_guard lock(site_mutex_);
    SiteFacts site = *site_;
    edit(site);
    site_ = std::make_shared<const SiteFacts>(std::move(site));
  }

  // Makes `call` with the submission described, as its user.
  template <typename Call>
  SlurmResult<Job> AsOwner(const Submission& submission, std::string_view script, Call call) const {
    const auto site = Site();
    Descriptions components;
    for (std::size_t offset = 0; offset <= submission.further.size(); ++offset) {
      const Submission& component = offset == 0 ? submission : submission.further[offset - 1];
      Description& description = components.emplace_back();
      if (auto described = description.Describe(component, script); !described) {
        return Refused(described.error());
      }
      // Slurm would still compare it with RealMemory, which such sites often leave out.
      if (!site->memory.IsCountedIn(component.request.partition))
        description.message.pn_min_memory = NO_VAL64;
      // In a federation, the job could otherwise start on another cluster.
      if (!site->cluster.empty()) description.message.clusters = description.Keep(site->cluster);
    }
    const JobRequest& request = submission.request;
    const ActingAs owner(request.user_id, request.group_id);
    if (!owner.Succeeded()) return CannotActAs(request.user_id, request.group_id);
    return call(components).map([&](Job job) {
      site->memory.Correct(job);
      return job;
    });
  }

  mutable std::mutex site_mutex_;
  std::shared_ptr<const SiteFacts> site_ = std::make_shared<const SiteFacts>();
  std::mutex listing_mutex_;
  time_t listed_at_ = 0;
  std::chrono::steady_clock::time_point loaded_at_;
  std::mutex recall_mutex_;  // These two are written under both mutexes.
  Listing listing_;
  std::chrono::steady_clock::time_point confirmed_at_;
};

}  // namespace

std::unique_ptr<Slurm> Open() { return std::make_unique<LibSlurm>(); }

}  // namespace berth::slurm
