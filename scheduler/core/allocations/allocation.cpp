#include "scheduler/core/allocations/allocation.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/number.h"
#include "bridge/policy/text.h"
#include "scheduler/core/allocations/job_endings.h"
#include "scheduler/core/allocations/seat_checks.h"
#include "scheduler/core/explain/endings.h"

namespace berth::core {
namespace {

// A batch script normally calls in as it starts. Where it cannot reach Berth, this is long enough
// for it to have set its trap, or for Slurm to have found that it cannot be launched.
constexpr Seconds kBatchLaunchTime{5};

// A stalled controller may take up a submission and the next list in either order.
constexpr int kListsAfterNoAnswer = 2;

Job WithoutIndexes(Job job) {
  job.gres.clear();
  job.cores.clear();
  for (Job& component : job.components) component = WithoutIndexes(std::move(component));
  return job;
}

// A job that has its nodes to itself, as room for sandboxes: the guard holds it, and it has no GPU
// for them.
Job AsLoan(const Job& parent) {
  Job loan = parent.Components().front();
  const std::uint64_t nodes = std::max(loan.node_count, 1U);
  loan.kind = PlaceholderKind::kAllocation;
  loan.per_node = {static_cast<std::uint32_t>(loan.total.cpus / nodes),
                   loan.per_node.memory_mib == 0 ? 0 : loan.total.memory_mib / nodes};
  return loan;
}

}  // namespace

Allocation::Allocation(Context& context, SlurmView& slurm, Nodes& nodes, SeatRulesOf rules_of,
                       AllocationId id, State initial, JobMark mark)
    : seats(context, nodes),
      devices(nodes),
      exclusions(context),
      amendments(context),
      context_(context),
      slurm_(slurm),
      nodes_(nodes),
      rules_of_(rules_of),
      id_(id),
      state_(initial),
      since_(context.Now()),
      mark_(std::move(mark)),
      identity_{.installation = context.installation, .key = mark_.key} {}

void Allocation::Enter(State state) {
  state_.MoveTo(state);
  since_ = context_.Now();
  was_ready_ = was_ready_ || Is(State::kReady);
  changed_at_ = context_.NextTicket();
  read_.AllowAtOnce();
  if (!Is(State::kQueued, State::kStarting, State::kReady)) exclusions.Settle();
  context_.agenda.Touch(Key());
}

void Allocation::Submit(Order order, Feasibility feasible, Submission submission) {
  order_ = std::make_unique<Order>(std::move(order));
  witness_ = order_->pods.front();
  identity_.owner = order_->request.user_id;
  nonce_ = submission.nonce;
  exclusions.Begin(order_->Components().front().pods.front(), submission, std::move(feasible));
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
  Remember(Rules().is_loan ? AsLoan(job) : job);
  if (!inherited || !(Rules().is_loan || MayHaveLeftAPod(job))) return;
  for (const std::string& node : job.nodes) seats.TakeForUnseenPod(node);
}

void Allocation::Adopt(Order order) {
  order_ = std::make_unique<Order>(std::move(order));
  order_->EditRequests([&](JobRequest& request) { request.external = job_.external; });
  for (const Job& component : job_.Components()) {
    JobRequest& request = order_->Components()[component.offset].request;
    if (request.all_gpus && !job_.external)
      request.gpus = request.node_gpus = component.per_node.gpus;
  }
  witness_ = order_->pods.front();
  Enter(State::kQueued);
  // The list may be old, and the guard may have been let go since. Only a new read can tell.
  if (job_.state == JobState::kRunning) WantRead();
  Log("adopted placeholder");
}

void Allocation::Borrow(const PodPtr& first) {
  witness_ = first;
  Enter(State::kQueued);
  WantRead();
  Log("entering parent job");
}

void Allocation::HandTo(const PodPtr& pod) {
  witness_ = pod;
  order_->pods = {pod};
  order_->uids = {pod->uid};
}

void Allocation::Handle(const JobAmended& event) {
  const std::unique_ptr<Order> revised = amendments.Handle(event);
  changed_at_ = context_.NextTicket();
  exclusions.NoteWritten(event.result ? std::optional(event.excluded) : std::nullopt);
  WantRead();
  context_.agenda.Touch(Key());
  if (!order_ || !IsLive()) return;
  if (event.takes_new_job && !IsCommitted())
    Withdraw("Slurm would not change it: " + amendments.Refusal());
  if (!revised) return;
  // A piece may have been handed to another pod meanwhile.
  revised->pods = std::move(order_->pods);
  revised->uids = std::move(order_->uids);
  *order_ = std::move(*revised);
  mark_.terms = order_->mark.terms;
  Log("amended placeholder");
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
  Seat seat{.pod = pod,
            .slurm_node = mark.slurm_node,
            .node = pod->node_name,
            .since = context_.Now(),
            .is_only_claimed = true};
  if (mark.seat) {
    seat.since = mark.seat->since;
    seat.portion = mark.seat->portion;
    seat.gpus = mark.seat->gpus;
  }
  for (const std::string& index : text::Split(ValueOf(pod->annotations, names::kGpuIndexes))) {
    if (const auto number = ParseNumber<std::uint32_t>(index)) seat.gpu_indexes.push_back(*number);
  }
  seat.rank = ParseNumber<std::uint32_t>(ValueOf(pod->annotations, names::kRank));
  seats.Reserve(std::move(seat), RequestOn(mark.slurm_node));
  seats.Take(pod->uid);
  if (!Is(State::kReady) || !IsDescribed()) return;
  CheckSeat(*seats.Find(pod->uid));
  if (!expected) ExpelSurplus();
  CheckLoad();
}

void Allocation::Refresh(const PodPtr& pod) {
  if (witness_ && witness_->uid == pod->uid) witness_ = pod;
  seats.Refresh(pod);
  if (used_ && Is(State::kReady) && Rules().has_one_pod) order_.reset();
}

void Allocation::ObserveList() {
  const bool was_queued = Is(State::kQueued);
  if (Is(State::kUnanswered)) {
    const bool later = slurm_.ListTicket() > known_at_;
    if (later && ++lists_since_submission_ == kListsAfterNoAnswer) Enter(State::kEnded);
  } else if (identity_.id.value != 0) {
    Observe(slurm_.ListedWhole(identity_.id), slurm_.ListTicket(), Source::kList);
  }
  if (Is(State::kQueued)) {
    slurm_.WatchQueuedJob(since_);
  } else if (was_queued) {
    slurm_.NoteQueueMoving();
  }
}

void Allocation::Observe(const Job* job, Ticket ticket, Source source) {
  if (presence_ == Presence::kLost || ticket < known_at_) return;
  const auto loan = job && Rules().is_loan ? std::make_unique<Job>(AsLoan(*job)) : nullptr;
  if (loan) job = loan.get();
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
  // What the scripts of a requeued job have said of their start may be of its first run.
  const bool is_restarting = job_.requeued && !loan && Is(State::kQueued, State::kStarting);
  const bool is_queued = job_.state == JobState::kPending && !loan && Is(State::kQueued);
  if (unmarked) {
    Revoke(explain::JobUnmarked(identity_.id));
  } else if (is_restarting || (!running && !is_queued)) {
    Revoke(ReasonFromSlurm());
  } else if (running) {
    ObserveRunning(source);
  }
}

void Allocation::Remember(const Job& job) {
  if (job_.starting || job_.state != JobState::kRunning) launched_since_ = context_.Now();
  job_ = job;
  sorted_nodes_ = job.nodes;
  std::ranges::sort(sorted_nodes_);
  const bool ending = job.completing || std::ranges::any_of(job.Components(), &Job::Ended);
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
  if (Rules().has_one_pod) {
    seats.FreeUnseen();
  } else {
    // Where pods share nodes, one that is missing may be on any of them.
    const bool may_be_anywhere = Rules().takes_any_pod || seats.All().size() < mark_.members;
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
  ExpelSurplus();
}

void Allocation::CheckSeat(const Seat& seat) {
  if (auto misfit = IsLive() ? FindMisfit(*this, seat) : std::nullopt) Revoke(std::move(*misfit));
}

void Allocation::ExpelSurplus() {
  const auto find_surplus = Rules().surplus;
  if (find_surplus == nullptr) return;
  for (const PodUid& uid : find_surplus(SeatsInUse(*this), Portion::Of(job_.per_node))) {
    seats.MakeSurplus(uid);
    context_.agenda.Touch(Key());
  }
}

void Allocation::CheckLoad() {
  if (!IsLive() || seats.FitIn(job_)) return;
  ExpelSurplus();
  if (auto overload = FindOverload(*this)) Revoke(std::move(*overload));
}

bool Allocation::Grants(const std::string& slurm_node, const NodeGrant& needs) const {
  return std::ranges::binary_search(sorted_nodes_, slurm_node) &&
         Covers(job_.On(slurm_node).per_node, needs);
}

bool Allocation::HasJob(JobId id) const {
  return id == identity_.id || std::ranges::count(job_.components, id, &Job::id) > 0;
}

const JobRequest* Allocation::RequestOn(const std::string& slurm_node) const {
  if (!order_) return nullptr;
  const std::size_t offset = job_.OffsetOf(slurm_node);
  return offset < order_->components.size() ? &order_->components[offset].request
                                            : &order_->request;
}

Granted Allocation::DescribeGrant(const std::string& slurm_node) const {
  Granted granted{job_.user_id, job_.account, job_.On(slurm_node).partition, job_.total};
  if (IsDescribed()) return granted;
  // A reply has no GPUs. A job that asks for some is read first, but an exclusive one gets them
  // unasked.
  const SlurmNode* node = job_.nodes.empty() ? nullptr : nodes_.Find(job_.nodes.front());
  const bool has_all = node && order_ && order_->request.sharing == Sharing::kNobody;
  granted.total = {job_.per_node.cpus, job_.per_node.memory_mib, has_all ? node->gpus : 0};
  return granted;
}

bool Allocation::ScriptsAreRunning() const {
  if (!slurm_.ScriptHolds(job_) || started_scripts_.size() >= job_.nodes.size()) return true;
  return !AwaitsEveryScript() && context_.Now() >= since_ + kBatchLaunchTime;
}

bool Allocation::AwaitsEveryScript() const {
  return slurm_.Settings()->HasUnreportedProlog() || !started_scripts_.empty();
}

void Allocation::HearFromNode() {
  // A revoked job that still runs may just have been ended, which cuts its hold short.
  if (!IsLive() && (!Is(State::kRevoked) || IsOver())) return;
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
  const Job& job = Rules().is_loan ? (*event.job)->Components().front() : **event.job;
  // A list has no indexes, which must not look like a change.
  const Job as_listed = WithoutIndexes(job);
  Observe(&as_listed, event.asked.ticket, Source::kRead);
  // A read that was too old to change the record must not leave one of its nodes without devices.
  if (event.asked.ticket >= known_at_ && job.state == JobState::kRunning && IsLive() &&
      job.nodes == job_.nodes && IsSameJob(identity_, job)) {
    const auto changed_on = devices.Observe(job);
    if (changed_on && seats.AnyTaken()) Revoke(explain::DevicesChanged(job.id, *changed_on));
  }
}

Reason Allocation::ReasonFromSlurm() const {
  if (IsLost()) return explain::JobLost(identity_.id);
  return explain::JobTakenBack(CauseOfEnd(job_, *slurm_.Settings(), was_ready_ || used_), job_);
}

void Allocation::Revoke(Reason reason) {
  revocation_ = std::make_unique<Reason>(std::move(reason));
  Enter(State::kRevoked);
  const Cause cause = revocation_->cause;
  const bool by_berth = cause == Cause::kJobWithdrawn || cause == Cause::kParentEnded ||
                        cause == Cause::kGangNotBound || cause == Cause::kReplaced ||
                        cause == Cause::kMoved || cause == Cause::kJobUnmarked;
  if (by_berth) return;
  Log(Rules().is_loan ? "parent job ended" : "Slurm ended placeholder",
      {{"reason", revocation_->message}});
}

void Allocation::Withdraw(const std::string& why) {
  withdrawn_for_ = why;
  Revoke(explain::Withdrawn(identity_.id, why));
}

void Allocation::Abandon(bool end_job) {
  const bool may_have_run = seats.AnyTaken();
  seats.FreeUnseen();
  context_.agenda.Touch(Key());
  if (!end_job) return;
  Log("ending orphan", {}, LogLevel::kWarning);
  used_ = may_have_run;
  revocation_ = std::make_unique<Reason>(explain::EndedByBerth(identity_.id));
  Enter(State::kEnding);
}

void Allocation::EndIdle(const std::string& why) {
  Is(State::kReady) ? BeginEnding(why) : Withdraw(why);
}

void Allocation::RecordOutcome(const Pod& pod) {
  if (Rules().takes_any_pod) return;
  // A pod that is deleted often exits with an error, and has not failed for that.
  if (pod.phase != PodPhase::kFailed || pod.deletion_deadline) return;
  const Failure failure{pod.exited.value_or(context_.Now()),
                        pod.exit_code != 0 ? pod.exit_code : 1};
  if (!first_failure_ || failure.at < first_failure_->at) first_failure_ = failure;
}

bool Allocation::DrainFor(const PodUid& uid) {
  const Seat& seat = *seats.Find(uid);
  if (nodes_.Find(seat.slurm_node) == nullptr) return false;
  // A pod's mark is only as trustworthy as its creator, so it alone never gets a node drained.
  if (seat.is_only_claimed && !Grants(seat.slurm_node, {}) &&
      context_.placement.NodeOf(seat.slurm_node) != seat.node) {
    return false;
  }
  LogFields fields{{"node", seat.slurm_node}};
  if (seat.pod) fields.emplace(fields.begin(), "pod", seat.pod->FullName());
  Log("pod outlasts its job's hold on the node", std::move(fields));
  seats.MakeOverdue(uid, Key(), identity_.id);
  return true;
}

bool Allocation::IsReleased() const {
  return !IsLive() && std::ranges::none_of(seats.All(), [&](const auto& entry) {
    const Seat& seat = entry.second;
    return seat.MayRun() &&
           !(seat.state.Is(SeatState::kOverdue) && nodes_.IsDrainedByBerth(seat.slurm_node));
  });
}

bool Allocation::IsNeeded() const {
  return std::ranges::any_of(seats.All(), [&](const auto& entry) {
    const Seat& seat = entry.second;
    return seat.MayRun() &&
           !(seat.state.Is(SeatState::kOverdue) && nodes_.IsOutOfService(seat.slurm_node));
  });
}

void Allocation::BeginEnding(std::string why) {
  Log(Rules().is_loan ? "leaving parent job" : "ending placeholder", {{"reason", std::move(why)}});
  if (!revocation_) {
    revocation_ = std::make_unique<Reason>(explain::EndedByBerth(identity_.id));
  }
  Enter(State::kEnding);
}

void Allocation::AdvanceEnding(bool pods_wait) {
  if (Is(State::kUnclaimed)) {
    if (IsOver() && seats.All().empty()) Enter(State::kEnded);
  } else if (Is(State::kUnconfirmed)) {
    // A pod that finished long ago may name a job that Slurm has forgotten.
    if (seats.All().empty() && slurm_.Listed(identity_.id) == nullptr) Enter(State::kEnded);
  } else if (Is(State::kReady)) {
    if (used_ && !Rules().takes_any_pod && !IsNeeded()) BeginEnding("its pods have stopped");
  } else if (Is(State::kRevoked) && !IsNeeded()) {
    const bool withdrawn = revocation_->cause == Cause::kJobWithdrawn;
    if (IsOver()) return Enter(State::kEnded);
    BeginEnding(withdrawn ? withdrawn_for_
                : used_   ? "its pods have stopped"
                          : "its pods no longer wait for it");
  }
  // An amendment's mark would overwrite the one that says who ended the job.
  if (!Is(State::kEnding) || amendments.InFlight() || !context_.TryBegin(Key(), end_)) return;
  const Cause cause = revocation_->cause;
  EndJob end{id_, identity_};
  // The next leader takes a completed job to have no pod left, other than under a drain of Berth's.
  const bool ran_its_course = cause == Cause::kJobEnded || cause == Cause::kParentEnded ||
                              cause == Cause::kReplaced || cause == Cause::kMoved;
  if (used_ && IsReleased() && ran_its_course) {
    end.exit_code = first_failure_ ? first_failure_->exit_code : 0;
  } else {
    // The pod of an orphan may wait in another workload, as a member that is back in its gang does.
    end.withdrawn = pods_wait || IsAdopted();
  }
  context_.Ask(std::move(end));
}

void Allocation::Handle(const JobEnded& event) {
  if (event.result) return Enter(State::kEnded);
  const SlurmError& error = event.result.error();
  end_.Fail(context_.Now(), Duration(500), Seconds(5), id_.value);
  if (error.kind == SlurmError::Kind::kRefused && end_.RememberRefusal(error.message)) {
    ReportRefusal("end", error.message);
  }
  context_.agenda.Touch(Key());
}

bool Allocation::IsLive() const {
  return Is(State::kUnconfirmed, State::kQueued, State::kStarting, State::kReady);
}

bool Allocation::IsCommitted() const {
  return used_ || std::ranges::any_of(seats.All(), [](const auto& entry) {
           return entry.second.pod && entry.second.MayRun();
         });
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
