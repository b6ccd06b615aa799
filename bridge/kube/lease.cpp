#include "bridge/kube/lease.h"

#include <ctime>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "bridge/kube/codec.h"
#include "bridge/kube/pause.h"
#include "bridge/log/log.h"
#include "bridge/model/annotations.h"

namespace berth::kube {
namespace {

using nlohmann::json;

// Unlike steady_clock, this goes on while the machine is suspended.
Duration Uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return Seconds(now.tv_sec) + Duration(now.tv_nsec / 1'000'000);
}

// Only for people to read: replicas' clocks are never compared.
std::string Timestamp() {
  return FormatMicroTime(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
}

std::string HolderOf(const json& lease) { return TextOf(Field(lease, "spec", "holderIdentity")); }

std::string AnnotationOf(const json& lease, std::string_view name) {
  return TextOf(Field(lease, "metadata", "annotations", name.data()));
}

// An empty value removes it.
void Annotate(json& lease, std::string_view name, const std::string& value) {
  if (AnnotationOf(lease, name) == value) return;
  json& annotations = lease["metadata"]["annotations"];
  if (value.empty()) {
    annotations.erase(std::string(name));
  } else {
    annotations[std::string(name)] = value;
  }
}

class LeaseElector final : public Elector {
 public:
  LeaseElector(Client& client, LeaseOptions options, std::function<void(const Response&)> on_health)
      : client_(client),
        options_(std::move(options)),
        on_health_(std::move(on_health)),
        leases_("/apis/coordination.k8s.io/v1/namespaces/" + Escape(options_.ns) + "/leases"),
        path_(leases_ + "/" + Escape(options_.name)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  std::uint64_t Term() const override {
    const std::lock_guard lock(mutex_);
    return Uptime() < leads_until_ ? term_ : 0;
  }

 private:
  void Run(const std::stop_token& stop) {
    Response response;
    while (!stop.stop_requested()) {
      response = Attempt();
      if (on_health_) on_health_(response);
      Duration pause = options_.retry_period;
      const Duration until_free = free_at_ - Uptime();
      if (Term() == 0) pause = Jittered(pause * 2 / 3);
      if (until_free > Duration(0)) pause = std::min(pause, until_free);
      Pause(pause, stop);
    }
    StepDown();
    // A server that has just been silent would only delay the exit.
    if (response.status != 0 && Holding()) Release();
  }

  bool Holding() const { return HolderOf(lease_) == options_.identity; }

  // Losing a race for the lease is no failure, so a conflict is reported as the read that follows.
  Response Attempt() {
    if (Holding()) {
      Response renewed = Claim();
      if (renewed.status != 409 && renewed.status != 404) return renewed;
    }
    Response read = Read();
    if (!read.Ok() && read.status != 404) return read;
    if (!Holding()) {
      StepDown();
      if (Uptime() < free_at_) return OfferToSucceed();
    }
    Response claimed = Claim();
    return claimed.status == 409 ? Read() : claimed;
  }

  // An outage that both share shows at different moments in each, so one look proves nothing.
  Response OfferToSucceed() {
    const bool needed =
        !HolderOf(lease_).empty() && AnnotationOf(lease_, names::kUnableLeader) == HolderOf(lease_);
    if (!needed || !options_.can_work()) {
      offer_at_.reset();
    } else if (!offer_at_) {
      offer_at_ = Uptime() + options_.renew_deadline;
    } else if (Uptime() >= *offer_at_ && AnnotationOf(lease_, names::kSuccessor).empty()) {
      json lease = lease_;
      Annotate(lease, names::kSuccessor, options_.identity);
      Response offered = client_.Send({.method = "PUT", .path = path_, .body = DumpJson(lease)});
      if (offered.status != 409) return offered;
    }
    return {.status = 200};
  }

  Response Read() {
    Response response = client_.Send({.path = path_});
    // free_at_ stays: the holder of a deleted Lease may not know yet.
    if (response.status == 404) lease_ = json();
    return response.Ok() ? Observe(std::move(response)) : response;
  }

  Response Observe(Response response) {
    auto lease = ParseJson(response.body);
    if (!lease || !lease->is_object()) return {.body = "the API server's Lease is not an object"};
    const bool renewed = Field(*lease, "spec") != Field(lease_, "spec");
    lease_ = std::move(*lease);
    if (HolderOf(lease_).empty() || Holding()) {
      free_at_ = Duration(0);
    } else if (renewed) {
      const auto seconds = NumberOf(Field(lease_, "spec", "leaseDurationSeconds"));
      free_at_ = Uptime() + (seconds > 0 ? Seconds(seconds) : options_.lease_duration);
    }
    return response;
  }

  // The resourceVersion in the object makes this fail if anybody has written since it was read.
  Response Claim() {
    const bool exists = lease_.is_object();
    json lease = lease_;
    if (!exists) {
      lease = {{"apiVersion", "coordination.k8s.io/v1"},
               {"kind", "Lease"},
               {"metadata", {{"name", options_.name}, {"namespace", options_.ns}}}};
    }
    json& spec = lease["spec"];
    if (!spec.is_object()) spec = json::object();
    spec["renewTime"] = Timestamp();
    spec["leaseDurationSeconds"] = std::chrono::ceil<Seconds>(options_.lease_duration).count();
    const bool able = options_.can_work();
    const std::string successor = Holding() && !able ? AnnotationOf(lease_, names::kSuccessor) : "";
    const bool passes_on = !successor.empty();
    if (passes_on) {
      StepDown();
      Log(LogLevel::kWarning, "cannot work; passing the lease on", {{"to", successor}});
    }
    Annotate(lease, names::kUnableLeader, able || passes_on ? "" : options_.identity);
    Annotate(lease, names::kSuccessor, "");
    if (!Holding() || passes_on) {
      spec["holderIdentity"] = passes_on ? successor : options_.identity;
      spec["acquireTime"] = Timestamp();
      spec["leaseTransitions"] = exists ? NumberOf(Field(spec, "leaseTransitions")) + 1 : 0;
    }
    const Duration sent = Uptime();
    Response response = client_.Send({.method = exists ? "PUT" : "POST",
                                      .path = exists ? path_ : leases_,
                                      .body = DumpJson(lease)});
    if (response.Ok()) response = Observe(std::move(response));
    if (response.Ok() && !passes_on) LeadUntil(sent + options_.renew_deadline);
    return response;
  }

  void LeadUntil(Duration deadline) {
    const std::lock_guard lock(mutex_);
    if (Uptime() >= leads_until_) ++term_;
    leads_until_ = deadline;
  }

  void StepDown() {
    const std::lock_guard lock(mutex_);
    leads_until_ = Duration(0);
  }

  void Release() {
    lease_["spec"]["holderIdentity"] = "";
    const Response response =
        client_.Send({.method = "PUT", .path = path_, .body = DumpJson(lease_)});
    if (response.Ok()) return;
    Log(LogLevel::kWarning, "cannot give up the lease; it will expire",
        {{"error", response.Problem()}});
  }

  Client& client_;
  const LeaseOptions options_;
  const std::function<void(const Response&)> on_health_;
  const std::string leases_;
  const std::string path_;
  json lease_;           // As last seen; null when there is none.
  Duration free_at_{0};  // When another holder's claim runs out, by our own clock.
  std::optional<Duration> offer_at_;
  mutable std::mutex mutex_;
  std::uint64_t term_ = 0;
  Duration leads_until_{0};
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Elector> Elector::Start(Client& client, LeaseOptions options,
                                        std::function<void(const Response&)> on_health) {
  return std::make_unique<LeaseElector>(client, std::move(options), std::move(on_health));
}

}  // namespace berth::kube
