// Who used what: the counters, sacct, and the manual's lines that read it.

#include <gmock/gmock.h>

#include <sstream>

#include "e2e/support/fixture.h"
#include "e2e/support/manual.h"

namespace berth::e2e {
namespace {

using ::testing::ContainsRegex;

class Accounting : public ClusterTest {
 protected:
  static std::string RunSection(const std::string& heading, const Words& variables = {}) {
    return Exec(Concat(
        Concat({"env"}, variables),
        {"bash", "-euo", "pipefail", "-c", CodeIn("docs/operate/accounting.md", "sh", heading)}));
  }

  // The hours of CPUs, GiB and GPUs that the manual's line finds for a namespace.
  static std::array<double, 3> HoursInSacct(const std::string& ns) {
    for (const std::string& line : Split(RunSection("Last week's use, by namespace"), '\n')) {
      std::istringstream fields(line);
      std::string name;
      std::array<double, 3> hours{};
      if (fields >> name >> hours[0] >> hours[1] >> hours[2] && name == ns) return hours;
    }
    throw Failure("sacct has nothing for " + ns);
  }

  static double Counted(const std::string& counter, const std::string& ns) {
    double sum = 0;
    for (const std::string& line : Split(Exec({"curl", "-sS", "127.0.0.1:8080/metrics"}), '\n')) {
      if (line.starts_with(counter + "{") && Contains(line, "pod_namespace=\"" + ns + "\"")) {
        sum += std::stod(line.substr(line.rfind(' ')));
      }
    }
    return sum;
  }

  void CreateGang(const std::string& script) const {
    Apply(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "gang"},
              "spec": {"parallelism": 2, "completions": 2, "template": )" +
          Pod("").Annotate("berth.slurm/gang", "true").Script(script).TemplateJson() + "}}");
  }

  static Pod Pooled(const std::string& name) {
    return Pod(name).Annotate("berth.slurm/pool", "true").Request("cpu", "100m");
  }
};

TEST_F(Accounting, TheCountersAgreeWithSacctWithinTwoPercent) {
  Restart("scheduler", "profileConfig: {quick: {pool: {idleTimeout: 1s}}}");
  Restart("webhook", "profileConfig: {quick: {pool: {idleTimeout: 1s}}}");
  const std::string other = NewNamespace();
  CreateGang("sleep 6");
  Create({Pod("named").Slinky("job-name", "no-slash").Sunk("comment", "a|b ns=c").Script("sleep 3"),
          Pod("gpu").Sunk("user-id", "2001").Request("memory", "2Gi").Gpus(2).Script("sleep 7"),
          Pod("queued").Sunk("priority", "0").Script("true"),
          Pooled("pooled").Label("berth.slurm/profile", "quick").Script("sleep 4")});
  Create(Pod("long").Namespace(other).Request("cpu", "3").Gpus(1));
  // sacct has no comment for a job that still runs.
  Await("the running pod in the report", [&] { return HoursInSacct(other)[0] > 0; });
  Await("a wait to be counted",
        [&] { return Counted("berth_queued_seconds_total", Namespace()) > 2; });
  Exec({"scontrol", "release", AwaitPlaceholder("queued")["JobID"]});
  Delete(other + "/long");
  Await("every job to end", [] { return Queue().empty(); });

  const auto expect_near = [](const std::string& counter, const std::string& ns, double in_sacct) {
    const double counted = Counted(counter, ns);
    const std::string both =
        counter + " " + std::to_string(counted) + ", sacct " + std::to_string(in_sacct);
    if (in_sacct <= 0 || std::abs(counted - in_sacct) > 0.02 * in_sacct) throw Failure(both);
    return both + "\n";
  };
  std::string figures;
  Await("the counters and sacct to agree", [&] {
    constexpr double kHour = 3600;
    figures.clear();
    if (!Sacct({"--state=RUNNING,PENDING"}).empty()) return false;
    for (const std::string& ns : {Namespace(), other}) {
      const auto [cpus, gibibytes, gpus] = HoursInSacct(ns);
      figures += expect_near("berth_cpu_seconds_total", ns, cpus * kHour);
      figures += expect_near("berth_memory_byte_seconds_total", ns, gibibytes * kHour * (1 << 30));
      figures += expect_near("berth_gpu_seconds_total", ns, gpus * kHour);
    }
    double queued = 0;
    for (const std::string& line :
         Split(Exec({"env", "SLURM_TIME_FORMAT=%s", "sacct", "-aXnP",
                     "--delimiter= ", "--starttime=now-1hours", "--format=Submit,Start,Comment"}),
               '\n')) {
      if (!Contains(line, " ns=" + Namespace() + " ")) continue;
      const Words fields = Split(line, ' ');
      queued += std::stod(fields[1]) - std::stod(fields[0]);
    }
    figures += expect_near("berth_queued_seconds_total", Namespace(), queued);
    return true;
  });
  std::cout << figures;
}

TEST_F(Accounting, TheManualFindsTheJobOfAGangMemberAndOfAPooledPod) {
  CreateGang("trap 'exit 0' TERM; sleep 3600 & wait");
  Create({Pooled("first"), Pooled("second")});
  Await("the gang's pods", [&] { return Pods("job-name=gang").size() == 2; });
  std::map<std::string, std::string> jobs;
  for (const Object& pod : Pods()) {
    const std::string name = pod["/metadata/name"];
    jobs[name] = JobOf(AwaitRunning(name));
  }
  const auto expect_found = [&](const std::string& heading, const Words& variables = {}) {
    for (const auto& entry : jobs) {
      Await("sacct's line for " + entry.first, [&] {
        const std::string found = RunSection(
            heading, Concat({"NAMESPACE=" + Namespace(), "POD=" + entry.first}, variables));
        return ::testing::Value(found, ContainsRegex("\n" + entry.second + " +" + Namespace()));
      });
    }
  };
  expect_found("Within an hour of its end");

  Kubectl({"delete", "job/gang", "pod/first", "pod/second", "--cascade=foreground"});
  expect_found("Within an hour of its end");
  expect_found("Later", {"LOG=" + StateFolder() + "/log/scheduler.log"});
  // Its pool would idle for 30 s.
  for (const char* name : {"first", "second"}) TryExec({"scancel", jobs[name]});
}

}  // namespace
}  // namespace berth::e2e
