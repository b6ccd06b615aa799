#include "fuzz/targets.h"

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "agent/session.h"
#include "bridge/kube/codec.h"
#include "bridge/policy/text.h"
#include "scheduler/cel/selector.h"
#include "webhook/admission/rules.h"

namespace berth {
namespace {

void Require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error(property);
}

const Config& Policy() {
  static const Config config = ParseConfig({{"policy", R"(
defaultRequests: {memory: 64Mi}
profileConfig:
  open: {}
  tenant:
    tags: [sunk]
    pod:
      metadata: {annotations: {sunk.coreweave.com/account: research, example.com/owner: a}}
      spec: {terminationGracePeriodSeconds: 20, tolerations: [{key: gpu, value: a}]}
    defaultRequests: {cpu: 500m}
    defaultAnnotations: {sunk.coreweave.com/user-id: 2001, sunk.coreweave.com/partition: a}
    allow: {userIds: 2000-2999, partitions: [a, b], qos: [normal], reservations: []}
    denyAnnotations: [priority]
)"}})
                                   .value();
  return config;
}

const Namespace kOpen{
    "open", {}, {{"berth.slurm/users", "root,*"}, {"berth.slurm/default-user", "root"}}};
const Namespace kImposed{"imposed", {{std::string(names::kProfile), "tenant"}}};

void RequireTenantsLimits(const JobRequest& job) {
  Require(job.user_id >= 2000 && job.user_id <= 2999, "the user is allowed");
  Require(job.account == "research", "the account is the pinned one");
  Require(job.qos.starts_with("normal") && job.reservation.empty() && !job.priority,
          "limits and denials hold");
  Require(!job.partition.empty(), "a partition is named");
  for (const std::string& partition : text::Split(job.partition)) {
    Require(partition == "a" || partition == "b", "each partition is allowed");
  }
}

}  // namespace

bool FuzzAdmission(std::string_view review) {
  using admission::Phase;
  const auto request = admission::ParseRequest(review);
  if (!request) return false;
  const admission::SchedulerStatus scheduler{
      Seconds(30),
      "all",
      {"slurm-scheduler"},
      SiteSizes{.otherwise = {{.mib_per_cpu = 256}}, .has_pod_limits = true, .pins_cores = true}};
  for (const Namespace& ns : {kOpen, kImposed}) {
    const admission::ReviewFacts context{Policy(), scheduler, ns};
    for (const Phase phase : {Phase::kMutate, Phase::kValidate}) {
      const auto answer = admission::Review(phase, *request, context);
      if (!answer) return false;
      const auto reply = nlohmann::json::parse(answer->body).at("response");
      Require(reply.at("uid") == request->at("uid"), "the answer carries the request's uid");
      Require(reply.at("allowed") == answer->refusal.empty(), "a refusal says why");
      if (!answer->patched) continue;

      Findings findings;
      nlohmann::json once = request->at("object");
      admission::MutatePod(once, context, findings);
      nlohmann::json twice = once;
      admission::MutatePod(twice, context, findings);
      Require(once == twice && findings.problems.empty(), "mutation is idempotent");
    }
  }
  return true;
}

bool FuzzAnnotations(std::string_view lines) {
  Pod pod{.grace_period = Seconds(20), .requests = {{"cpu", {1500}}}};
  StringMap job_annotations;
  StringMap* annotations = &pod.annotations;
  for (const std::string& line : text::Split(lines, "\n")) {
    if (line == "--") annotations = &job_annotations;
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos)
      (*annotations)[line.substr(0, equals)] = line.substr(equals + 1);
  }

  Surroundings around{
      .default_partition = "all", .ns = &kOpen, .owners = {{"Job", job_annotations}}};
  const auto open = PlanPlaceholder(Policy(), pod, around);
  if (open) {
    const JobRequest& job = open->request;
    Require(job.cpus >= 2 && job.memory_mib >= 64, "annotations never lower a reservation");
    Require(job.min_nodes >= 1 && job.min_nodes <= job.max_nodes, "node counts are in order");
    for (const std::string& value :
         {job.name, job.partition, job.account, job.qos, job.reservation, job.wckey,
          job.constraints, job.prefer, job.comment, job.licenses, job.working_dir,
          job.required_nodes, job.excluded_nodes, job.gpu_type, text::Join(job.other_gres)}) {
      Require(!text::HasControlCharacter(value), "no control character reaches Slurm");
    }
  } else {
    Require(!text::HasControlCharacter(open.error()), "a refusal is one line");
  }
  around.ns = &kImposed;
  if (const auto limited = PlanPlaceholder(Policy(), pod, around)) {
    RequireTenantsLimits(limited->request);
  }
  return open.has_value();
}

bool FuzzConfig(std::string_view yaml) {
  const auto config = ParseConfig({{"f.yaml", std::string(yaml)}});
  if (!config) {
    Require(config.error().starts_with("f.yaml:"), "an error names the file: " + config.error());
    return false;
  }
  const std::string printed = FormatConfig(*config);
  const auto again = ParseConfig({{"printed", printed}});
  Require(again && FormatConfig(*again) == printed, "what is printed reads back:\n" + printed);
  Require(kube::ParseJson(PublishedProfiles(*config)).has_value(), "profiles publish as JSON");
  return true;
}

bool FuzzNri(std::string_view from_runtime) {
  const agent::Pinner pinner({.lets_pods_burst = true, .cgroup_root = "/dev/null"},
                             {{0, 2}, {1, 3}});
  const Result<std::string> reply = agent::Session(pinner).Hear(from_runtime);
  Require(reply || !reply.error().empty(), "a refusal says why");
  if (!reply) return false;
  Require(agent::Deframer().Feed(*reply).has_value(), "the agent's own frames are sound");
  agent::Session in_halves(pinner);
  const std::string first = in_halves.Hear(from_runtime.substr(0, from_runtime.size() / 2)).value();
  Require(first + in_halves.Hear(from_runtime.substr(from_runtime.size() / 2)).value() == *reply,
          "how the bytes are cut makes no difference");
  return true;
}

bool FuzzQuantity(std::string_view quantity) {
  const auto amount = ParseQuantity(quantity);
  if (!amount) return false;
  if (amount->milli < 0) return true;
  Require(ParseQuantity(FormatQuantity(*amount)) == amount, "a quantity survives formatting");
  Require(Quantity::Whole(amount->RoundedUp()) >= *amount, "rounding never goes down");
  Quantity sum = *amount;
  Require((sum += *amount) >= *amount, "sums saturate");
  return true;
}

bool FuzzSelector(std::string_view cel) {
  const auto selector = cel::Selector::Compile(cel);
  Require(selector || !selector.error().empty(), "a refusal says why");
  if (!selector) return false;
  const Device gpu{.attributes = {{"d/type", "gpu"},
                                  {"d/id", std::int64_t{0}},
                                  {"d/ok", true},
                                  {"d/v", OpaqueValue{}}},
                   .capacity = {{"d/memory", Quantity::Whole(1 << 30)}}};
  const Result<bool> verdict = selector->Matches("d", gpu);
  // Wrapping it may take it past a limit.
  const auto negated = cel::Selector::Compile("!(" + std::string(cel) + "\n)");
  if (!negated) return true;
  const Result<bool> opposite = negated->Matches("d", gpu);
  Require(verdict ? opposite == !*verdict : !opposite,
          "negation turns a verdict, and keeps an error");
  return true;
}

}  // namespace berth
