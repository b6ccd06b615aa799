#include "issuer/issuer.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"
#include "bridge/log/log.h"
#include "bridge/slurm/acting_as.h"

namespace berth::issuer {
namespace {

constexpr Seconds kGrantIsReusedFor{5};
// Clients renew this early, so that their clocks may be off.
constexpr Seconds kRenewalLead{120};

Time Now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

bool IsUnderWay(const Job& job) {
  return job.state == JobState::kRunning || job.state == JobState::kSuspended;
}

Holder HolderOf(const Job& job) { return {job.user_id, job.id, job.submitted}; }

LogFields FieldsOf(const Holder& holder) {
  return {{"uid", std::to_string(holder.uid)}, {"job", std::to_string(holder.job.value)}};
}

}  // namespace

http::Response Issuer::Answer(const http::Request& request) {
  std::unique_lock lock(mutex_);
  const Site site = site_;
  lock.unlock();
  if (!site.signer) return {503, "Berth's issuer has not reached Slurm yet"};
  Verdict<std::string> body = Refuse(404, "use the command berth");
  if (request.method == "GET" && request.path == kGreetingPath) body = Greet(site);
  if (request.method == "POST" && request.path == kTokenPath) body = Trade(site, request.body);
  if (body) return {200, *body, "application/json"};
  const auto& [status, message] = body.error();
  if (status != 404 && status != 429) Log(LogLevel::kInfo, "refused", {{"reason", message}});
  return {status, message};
}

Result<void> Issuer::ReadSite() {
  const auto settings = slurm_.ReadSettings();
  if (!settings) return Fail(settings.error().message);
  return SignerFor(settings->auth_type).map([&](const auto& signer) {
    const std::lock_guard lock(mutex_);
    site_ = {settings->auth_type, settings->slurm_user_id, signer};
  });
}

Result<void> Issuer::RevokeForEndedJobs() {
  // These come first, so that no account is newer than the list of jobs.
  const auto holders = accounts_.ListJobs();
  if (!holders) return Fail(holders.error());
  if (holders->empty()) return {};
  const auto jobs = slurm_.ListJobs();
  if (!jobs) return Fail(jobs.error().message);
  Result<void> outcome;
  for (const Holder& holder : *holders) {
    const auto job = std::ranges::lower_bound(**jobs, holder.job, {}, &Job::id);
    if (job != (*jobs)->end() && IsUnderWay(*job) && HolderOf(*job) == holder) continue;
    if (auto revoked = accounts_.Revoke(holder); revoked) {
      Log(LogLevel::kInfo, "revoked a job's tokens", FieldsOf(holder));
    } else {
      outcome = std::move(revoked);
    }
  }
  return outcome;
}

Verdict<std::string> Issuer::Greet(const Site& site) const {
  const slurm::ActingAs nobody(kIssuerUid, kIssuerUid);
  if (!nobody.Succeeded()) return Refuse(503, "Berth's issuer lacks CAP_SETUID or CAP_SETGID");
  const auto credential =
      site.signer->Sign(FormatStatement({std::string(kGreeting), certificate_, Now()}));
  if (!credential) return Refuse(503, "Berth's issuer cannot sign: " + credential.error());
  return kube::DumpJson({{"authType", site.auth_type}, {"credential", *credential}});
}

Verdict<std::string> Issuer::Trade(const Site& site, const std::string& credential) {
  const auto request = site.signer->Verify(credential);
  if (!request) return Refuse(401, "the credential is refused: " + request.error());
  std::unique_lock lock(mutex_);
  const auto job = gate_.Admit(*request, Now());
  lock.unlock();
  if (!job) return tl::unexpected(job.error());
  const Surroundings users{
      .slurm_user_id = site.slurm_user_id,
      .look_up = [this](const PosixName& name) { return slurm_.LookUp(name); }};
  return JudgeUser(request->uid, config_.credentials.users, users).and_then([&] {
    return GrantTo(request->uid, *job);
  });
}

Verdict<std::string> Issuer::GrantTo(std::uint32_t uid, JobId job) {
  const Time now = Now();
  std::unique_lock lock(mutex_);
  std::erase_if(recent_,
                [&](const auto& entry) { return now - entry.second.made > kGrantIsReusedFor; });
  if (const auto found = recent_.find({uid, job}); found != recent_.end())
    return found->second.json;
  lock.unlock();

  const auto holder = FindHolder(uid, job);
  if (!holder) return tl::unexpected(holder.error());
  const auto token = accounts_.IssueToken(*holder);
  if (!token) return Refuse(503, "Berth's issuer cannot make a token: " + token.error());
  Log(LogLevel::kInfo, "issued a token", FieldsOf(*holder));
  const std::string json =
      kube::DumpJson({{"token", *token},
                      {"renewAt", FormatTime(now + Accounts::kTokenLife - kRenewalLead)},
                      {"namespace", NamespaceOfUser(config_.instance, uid)},
                      {"server", api_.server},
                      {"authority", kube::ToBase64(api_.authority_pem)}});
  lock.lock();
  recent_[{uid, job}] = {json, now};
  return json;
}

Verdict<Holder> Issuer::FindHolder(std::uint32_t uid, JobId job) const {
  if (job.value == 0) return Holder{uid};
  const auto read = slurm_.ReadJob(job);
  if (!read) return Refuse(503, "Berth's issuer cannot reach Slurm: " + read.error().message);
  // One answer for all three, which tells nothing of a stranger's job.
  if (!*read || (*read)->user_id != uid || !IsUnderWay(**read)) {
    return Refuse(
        403, fmt::format(
                 "SLURM_JOB_ID is {}, which is no running job of uid {}: outside a job, unset it",
                 job.value, uid));
  }
  return HolderOf(**read);
}

}  // namespace berth::issuer
