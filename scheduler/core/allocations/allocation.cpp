#include "scheduler/core/allocations/allocation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/model/number.h"
#include "bridge/policy/text.h"

namespace berth::core {
namespace {

// A batch script normally calls in as it starts. Where it cannot reach Berth, this is long enough
// for it to have set its trap, or for Slurm to have found that it cannot be launched. It is not
// where a Prolog may still be running unseen.
constexpr Seconds kBatchLaunchTime{5};

// How long a busy controller may take between making a job and giving up on its answer.
constexpr Seconds kAnswerTime{10};

// A stalled controller may take up a submission and the next list in either order.
constexpr int kListsAfterNoAnswer = 2;

// Whether a job that was there before this Berth may have had a pod that did not get to stop.
bool MayHaveLeftAPod(const Job& job) {
  // Berth completes a job only once its pods have stopped, but some jobs can fail without it.
  const bool fails_alone = job.kind == PlaceholderKind::kBatch || MayHaveEndedUnanswered(job);
  return job.state != JobState::kCompleted && (job.state != JobState::kFailed || fails_alone);
}

}  // namespace

bool MayHaveEndedUnanswered(const Job& job) {
  return job.kind == PlaceholderKind::kAllocation && job.Ended() && job.end &&
         *job.end <= job.submitted + kAnswerTime;
}

bool WasWithdrawn(const Job& job) {
  const auto mark = ReadJobMark(job.comment);
  return mark && mark->withdrawn;
}

Allocation::Allocation(Context& context, SlurmView& slurm, Nodes& nodes, AllocationId id,
                       State initial, JobMark mark)
    : seats(context, nodes),
      exclusions(context),
      context_(context),
      slurm_(slurm),
      nodes_(nodes),
      id_(id),
      state_(initial),
      since_(context.Now()),
      mark_(std::move(mark)),
      identity_{.installation = context.installation, .key = mark_.key} {}

void Allocation::Enter(State state) {
  state_.MoveTo(state);
  since_ = context_.Now();
  changed_at_ = context_.NextTicket();
  read_.AllowAtOnce();
  if (!Is(State::kQueued, State::kStarting, State::kReady)) exclusions.Settle();
  context_.agenda.Touch(Key());
}

void Allocation::Submit(Order order, Feasibility feasible, Submission submission) {
  order_ = std::make_unique<Order>(std::move(order));
  witness_ = order_->pods.front();
  identity_.owner = order_->request.user_id;
  exclusions.Begin(witness_, submission, std::move(feasible));
  context_.Ask(SubmitJob{id_, std::move(submission)});
}

void Allocation::Handle(const JobSubmitted& event) {
  known_at_ = context_.NextTicket();
  if (!event.job) {
    const bool refused = event.job.error().kind == SlurmError::Kind::kRefused;
    return Enter(refused ? State::kEnded : State::kUnanswered);
  }
  identity_.id = event.job->id;
  identity_.submitted = context_.Now();
  Enter(State::kQueued);
  Log("submitted placeholder",
      {{"partition", event.job->partition}, {"user", std::to_string(event.job->user_id)}});
  if (!event.job->remark.empty()) {
    context_.Ask(RecordEvent{witness_, false, "SlurmMessage", "Slurm says: " + event.job->remark});
  }
  Observe(&*event.job, context_.NextTicket(), Source::kReply);
}

// For one that stands for no job, or for a job that another allocation stands for.
void Allocation::Forget() {
  seats.FreeUnseen();
  Enter(State::kEnded);
}

void Allocation::Discover(const Job& job, bool inherited) {
  origin_ = inherited ? Origin::kEarlierLeader : Origin::kFoundLater;
  identity_ = {job.id,      context_.installation, Key(), JobIdentity::Basis::kRecord,
               job.user_id, job.submitted};
  Remember(job);
  if (!inherited || !MayHaveLeftAPod(job)) return;
  for (const std::string& node : job.nodes) seats.TakeForUnseenPod(node);
}

void Allocation::Adopt(Order order) {
  order_ = std::make_unique<Order>(std::move(order));
  order_->request.external = job_.external;
  witness_ = order_->pods.front();
  Enter(State::kQueued);
  // The list may be old, and the guard may have been let go since. Only a new read can tell.
  if (job_.state == JobState::kRunning) WantRead();
  Log("adopted placeholder");
}

void Allocation::HandTo(const PodPtr& pod) {
  witness_ = pod;
  order_->pods = {pod};
  order_->uids = {pod->uid};
}

void Allocation::ClaimFor(const PodPtr& pod, const PodMark& mark) {
  if (!witness_) witness_ = pod;
  used_ = true;
  if (identity_.id.value == 0) {
    origin_ = Origin::kEarlierLeader;
    identity_.id = mark.job;
    identity_.basis = JobIdentity::Basis::kPodMark;
    identity_.submitted = mark.submitted;
  } else if (Is(State::kUnclaimed)) {
    Enter(State::kUnconfirmed);
  }
  if (Is(State::kUnconfirmed)) {
    identity_.key = mark_.key = mark.key;
    mark_.parent = mark.parent;
    mark_.terms = mark.terms;
    mark_.members = mark.members;
    mark_.grace_period = std::max(mark_.grace_period, pod->grace_period);
    if (slurm_.RecoveredAt()) {
      known_at_ = context_.NextTicket();
      WantRead();
    }
  }
  if (pod->Stopped()) return;
  const bool expected = seats.Find(pod->uid) != nullptr;
  if (expected && !SharesNodes()) seats.Free(Seats::UnseenOn(mark.slurm_node));
  Seat seat{pod, mark.slurm_node, pod->node_name, context_.Now(), /*hearsay=*/true};
  if (mark.seat) {
    seat.portion = mark.seat->portion;
    seat.gpus = mark.seat->gpus;
  }
  for (const std::string& index : text::Split(ValueOf(pod->annotations, names::kGpuIndexes))) {
    if (const auto number = ParseNumber<std::uint32_t>(index)) seat.gpu_indexes.push_back(*number);
  }
  seat.rank = ParseNumber<std::uint32_t>(ValueOf(pod->annotations, names::kRank));
  seats.Reserve(std::move(seat), order_ ? &order_->request : nullptr);
  seats.Take(pod->uid);
  if (!Is(State::kReady) || !IsDescribed()) return;
  CheckSeat(*seats.Find(pod->uid));
  CheckLoad();
}

void Allocation::Refresh(const PodPtr& pod) {
  if (witness_ && witness_->uid == pod->uid) witness_ = pod;
  seats.Refresh(pod);
  if (used_ && Is(State::kReady) && KindOf(Key()) == WorkloadKind::kLonePod) order_.reset();
}

void Allocation::ObserveList() {
  if (Is(State::kUnanswered)) {
    const bool later = slurm_.ListTicket() > known_at_;
    if (later && ++lists_since_submission_ == kListsAfterNoAnswer) Enter(State::kEnded);
  } else if (identity_.id.value != 0) {
    Observe(slurm_.Listed(identity_.id), slurm_.ListTicket(), Source::kList);
  }
  // Nothing but a list tells that a queued job has started.
  if (Is(State::kQueued)) slurm_.ListJobsWithin(kEagerPoll);
}

void Allocation::Observe(const Job* job, Ticket ticket, Source source) {
  if (presence_ == Presence::kLost || ticket < known_at_) return;
  const bool outdated = ticket < changed_at_;
  const bool changed = job == nullptr || *job != job_;
  if (job == nullptr || (changed && source != Source::kReply && !IsSameJob(identity_, *job))) {
    if (!outdated) ObserveAbsence(source);
    return;
  }
  // An end is final, so even an old read can bring the news of it.
  if (job_.Ended() ? !job->Ended() : outdated && !job->Ended()) return;
  if (std::exchange(presence_, Presence::kSeen) != Presence::kSeen || changed) {
    context_.agenda.Touch(Key());
  }
  if (changed) {
    if (job->state != job_.state || job->nodes != job_.nodes || job->per_node != job_.per_node) {
      changed_at_ = context_.NextTicket();
    }
    Remember(*job);
  }
  const bool running = job_.state == JobState::kRunning;

  const bool unmarked = source != Source::kReply && !IsDescribed() && !BearsSignOf(identity_, job_);
  if (source != Source::kReply) {
    identity_.basis = JobIdentity::Basis::kRecord;
    identity_.owner = job_.user_id;
    identity_.submitted = job_.submitted;
  }
  if (Is(State::kUnconfirmed)) Confirm();
  if (!IsLive()) return;
  if (unmarked) {
    Revoke({Cause::kJobUnmarked,
            fmt::format("Slurm job {} lost both its comment and its session id as it was "
                        "submitted, so Berth could not find it again after a restart. Check the "
                        "site's job_submit plugins",
                        identity_.id.value)});
  } else if (running) {
    ObserveRunning(source);
  } else if (job_.state != JobState::kPending || !Is(State::kQueued)) {
    Revoke(ReasonFromSlurm());
  }
}

void Allocation::Remember(const Job& job) {
  if (job_.starting || job_.state != JobState::kRunning) launched_since_ = context_.Now();
  job_ = job;
  sorted_nodes_ = job.nodes;
  std::ranges::sort(sorted_nodes_);
  const bool ending = job.Ended() || job.completing;
  seen_ending_ = ending ? seen_ending_.value_or(context_.Now()) : std::optional<Time>();
}

void Allocation::ObserveAbsence(Source source) {
  // Absence from a list is only a hint, which must not end a pod.
  const bool certain = source == Source::kRead || Is(State::kUnclaimed, State::kEnded);
  presence_ = certain ? Presence::kLost : Presence::kUnlisted;
  read_wanted_ = !certain;
  if (certain && IsLive()) Revoke(ReasonFromSlurm());
  context_.agenda.Touch(Key());
}

void Allocation::ObserveRunning(Source source) {
  if (Is(State::kQueued)) {
    Enter(State::kStarting);
    granted_at_ = changed_at_;
    granted_since_ = since_;
  }
  if (Is(State::kStarting) && source != Source::kList && !job_.starting && ScriptsAreRunning()) {
    Enter(State::kReady);
    started_scripts_.clear();
  }
  if (!IsDescribed()) return;
  for (const auto& [uid, seat] : seats.All()) CheckSeat(seat);
  CheckLoad();
}

// Slurm's record has borne out the marks of the pods on it.
void Allocation::Confirm() {
  const auto mark = context_.own_jobs.MarkOf(job_);
  if (mark && mark->key == Key()) mark_ = *mark;
  if (KindOf(Key()) == WorkloadKind::kLonePod) {
    seats.FreeUnseen();
  } else {
    // Where pods share nodes, one that is missing may be on any of them.
    const bool may_be_anywhere = IsPooled() || seats.All().size() < mark_.members;
    for (const std::string& node : job_.nodes) {
      const auto is_there = [&](const auto& entry) { return entry.second.slurm_node == node; };
      const bool is_vacant = !SharesNodes() && std::ranges::none_of(seats.All(), is_there);
      if (may_be_anywhere || is_vacant) seats.TakeForUnseenPod(node);
    }
  }
  if (job_.state != JobState::kRunning) return;
  // It was ready when its first pod was bound.
  Enter(State::kReady);
  Log("adopted placeholder");
}

// A stranger's claim to a seat is its own affair.
bool Allocation::IsStranger(const Seat& seat) const {
  return !mark_.ns.empty() && seat.pod->ns != mark_.ns;
}

// A seat that no longer fits is as bad as a job that has ended.
void Allocation::CheckSeat(const Seat& seat) {
  if (!IsLive() || !seat.pod || !seat.MayRun() || seat.slurm_node.empty()) return;
  if (IsStranger(seat)) return;
  // Portions are checked together.
  const NodeGrant needs = seat.portion ? NodeGrant{.gpus = seat.gpus} : NeedsOf(*seat.pod);
  if (Grants(seat.slurm_node, needs)) return;
  Revoke({Cause::kJobShrunk,
          fmt::format(
              "Slurm job {} no longer covers pod {}, which needs {} on {}: it now has {} on {}",
              identity_.id.value, seat.pod->name, Describe(NeedsOf(*seat.pod)), seat.slurm_node,
              Describe(job_.per_node), fmt::join(job_.nodes, ","))});
}

void Allocation::CheckLoad() {
  const Portion grant = Portion::Of(job_.per_node);
  if (!IsLive() || seats.Load().FitsIn(grant)) return;
  std::map<std::string, Portion> by_node;
  Portion load;
  for (const auto& [uid, seat] : seats.All()) {
    if (!seat.portion || !seat.MayRun() || IsStranger(seat)) continue;
    Portion& sum = by_node[seat.slurm_node];
    sum = sum + *seat.portion;
    load = Widest(load, sum);
  }
  if (load.FitsIn(grant)) return;
  Revoke({Cause::kJobShrunk,
          fmt::format("Slurm job {} no longer covers its pods, which need {}: it now has {}",
                      identity_.id.value, Describe(load), Describe(job_.per_node))});
}

bool Allocation::Grants(const std::string& slurm_node, const NodeGrant& needs) const {
  return std::ranges::binary_search(sorted_nodes_, slurm_node) && Covers(job_.per_node, needs);
}

Granted Allocation::DescribeGrant() const {
  Granted granted{job_.user_id, job_.account, job_.partition, job_.total};
  if (IsDescribed()) return granted;
  // A reply has no GPUs. A job that asks for some is read first, but an exclusive one gets them
  // unasked.
  const SlurmNode* node = job_.nodes.empty() ? nullptr : nodes_.Find(job_.nodes.front());
  const bool has_all = node && order_ && order_->request.sharing == Sharing::kNobody;
  granted.total = {job_.per_node.cpus, job_.per_node.memory_mib, has_all ? node->gpus : 0};
  return granted;
}

bool Allocation::ScriptsAreRunning() const {
  if (job_.kind != PlaceholderKind::kBatch || started_scripts_.size() >= job_.nodes.size())
    return true;
  return !slurm_.Settings()->HasUnreportedProlog() && context_.Now() >= since_ + kBatchLaunchTime;
}

void Allocation::HearFromNode() {
  // A revoked job that still runs may just have been ended, which cuts its hold short.
  if (!IsLive() && (!Is(State::kRevoked) || IsOver())) return;
  // The scripts of the first release call once as they start, and do not name their node.
  HearOfScript(fmt::format("#{}", started_scripts_.size()));
  WantRead();
  context_.agenda.Touch(Key());
}

void Allocation::HearOfScript(const std::string& node) {
  const bool room =
      started_scripts_.size() < std::max(job_.node_count, order_ ? order_->request.max_nodes : 1);
  if (!Is(State::kQueued, State::kStarting) || !room || !started_scripts_.insert(node).second)
    return;
  WantRead();
  context_.agenda.Touch(Key());
}

void Allocation::AdvanceRead() {
  if (presence_ == Presence::kLost || !(IsLive() || Is(State::kRevoked))) return;
  if (!read_wanted_) {
    if (!Is(State::kStarting, State::kUnconfirmed)) return;
    if (Is(State::kStarting) && !ScriptsAreRunning()) {
      context_.WaitUntil(Key(), since_ + kBatchLaunchTime);
      return;
    }
  }
  if (!context_.TryBegin(Key(), read_)) return;
  read_wanted_ = false;
  context_.Ask(ReadJob{context_.NextTicket(), id_, identity_.id});
}

void Allocation::Handle(const JobRead& event) {
  // A read that changes nothing delays the next, however often a hold request asks for one.
  read_.Fail(context_.Now(), event.job ? Duration(20) : Duration(500), Seconds(1), id_.value);
  context_.agenda.Touch(Key());
  if (!event.job) return;
  if (!*event.job) return Observe(nullptr, event.asked.ticket, Source::kRead);
  const Job& job = **event.job;
  // A list has no indexes, which must not look like a change.
  Job as_listed = job;
  as_listed.gres.clear();
  Observe(&as_listed, event.asked.ticket, Source::kRead);
  if (event.asked.ticket >= known_at_ && job.state == JobState::kRunning && IsLive() &&
      IsSameJob(identity_, job)) {
    ObserveGres(job);
  }
}

void Allocation::ObserveGres(const Job& job) {
  if (!gres_) gres_.emplace();
  for (std::size_t place = 0; place < job.gres.size(); ++place) {
    std::vector<Gres>& known = (*gres_)[job.nodes[place]];
    if (!known.empty() && known != job.gres[place] && seats.AnyTaken()) {
      return Revoke(
          {Cause::kJobShrunk,
           fmt::format("Slurm job {} no longer has the devices on {} that its pod was given",
                       identity_.id.value, job.nodes[place])});
    }
    known = job.gres[place];
  }
}

const std::vector<Gres>& Allocation::GresOn(const std::string& slurm_node) const {
  static const auto* const none = new std::vector<Gres>();
  return gres_ && gres_->contains(slurm_node) ? gres_->at(slurm_node) : *none;
}

std::vector<Gres> Allocation::GresLeftFor(const PodUid& uid, const std::string& slurm_node) const {
  std::vector<Gres> left = GresOn(slurm_node);
  for (Gres& gres : left) {
    for (const auto& [holder, seat] : seats.All()) {
      if (gres.name != kGpuGres || holder == uid || seat.slurm_node != slurm_node) continue;
      for (const std::uint32_t index : seat.gpu_indexes)
        gres.count -= std::erase(gres.indexes, index);
    }
  }
  std::erase_if(left, [](const Gres& gres) { return gres.count == 0; });
  return left;
}

bool Allocation::IsLive() const {
  return Is(State::kUnconfirmed, State::kQueued, State::kStarting, State::kReady);
}

bool Allocation::IsOver() const {
  return Is(State::kEnded) || presence_ == Presence::kLost || job_.Ended();
}

void Allocation::Log(std::string_view what, LogFields fields, LogLevel level) {
  const bool named = std::ranges::any_of(fields, [](auto& field) { return field.first == "pod"; });
  fields.emplace(fields.begin(), "job", std::to_string(identity_.id.value));
  if (!named) {
    fields.emplace(fields.begin(), "pod",
                   witness_ ? witness_->FullName() : mark_.ns + "/" + mark_.pod);
  }
  context_.Log(level, what, std::move(fields));
}

void Allocation::ReportRefusal(const std::string& write, const std::string& words) {
  context_.ReportRefusal(witness_, fmt::format("{} Slurm job {}", write, identity_.id.value),
                         words);
}

}  // namespace berth::core
