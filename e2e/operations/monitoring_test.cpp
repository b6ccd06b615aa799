#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

const std::string kFiles = "charts/berth/files/";

using Monitoring = ClusterTest;

Object AskPrometheus(const std::string& path, const std::string& parameter) {
  return Object::Parse(
      Exec({"curl", "--silent", "--show-error", "--fail-with-body", "--get", "--data-urlencode",
            parameter, "http://127.0.0.1:9090/api/v1/" + path}));
}

void AwaitData(std::string query) {
  for (const auto& [variable, value] :
       {std::pair<std::string, std::string>{"$namespace", "berth-system"},
        {"$tenant", "pod_namespace"},
        {"$__rate_interval", "5m"}}) {
    for (auto at = query.find(variable); at != query.npos; at = query.find(variable)) {
      query.replace(at, variable.size(), value);
    }
  }
  Await("data for " + query, [&] {
    const auto series = AskPrometheus("query", "query=" + query).Items("/data/result");
    return std::any_of(series.begin(), series.end(),
                       [](const Object& one) { return one["/value/1"] != "NaN"; });
  });
}

TEST_F(Monitoring, EveryDashboardQueryAndEveryAlertsMetricHasData) {
  Start("prometheus");
  Exec({"promtool", "check", "rules", kFiles + "alerts.yaml"});
  Exec({"promtool", "test", "rules", "e2e/operations/alerts_test.yaml"});
  for (const char* port : {"8080", "8082"}) {
    Exec({"promtool", "check", "metrics"},
         Exec({"curl", "--silent", std::string("http://127.0.0.1:") + port + "/metrics"}) + "\n");
  }
  AwaitData("sum(up) == 2");

  Create({Pod("pooled").Annotate("berth.slurm/pool", "true").Sunk("required-nodes", "n2"),
          Pod("gpu").Sunk("required-nodes", "n3").Gpus(1), Pod("held").Sunk("priority", "0")});
  const std::string ours = "pod_namespace='" + Namespace() + "'";
  AwaitData("berth_preemptions_total{" + ours + "}");
  // A rate needs a change between two scrapes.
  for (const char* name : {"first", "second"}) {
    Create(Pod(name).Sunk("required-nodes", "n1"));
    AwaitRunning(name);
    Sbatch({"--partition=high", "--exclusive", "--nodelist=n1"}, "true");
    AwaitGone(name);
  }
  AwaitData("sum(berth_preemptions_total{" + ours + "}) == 2");
  const auto panels = Object::Parse(ReadFile(kFiles + "dashboard.json")).Items("/panels");
  ASSERT_FALSE(panels.empty());
  for (const Object& panel : panels) {
    EXPECT_FALSE(panel.Items("/targets").empty()) << panel["/title"];
    for (const Object& target : panel.Items("/targets")) {
      const std::string query = target["/expr"];
      AwaitData(Contains(query, "$tenant") ? "(" + query + ") > 0" : query);
    }
  }
  const Words metrics = Split(Exec({"grep", "-oE", "berth_[a-z_]+", kFiles + "alerts.yaml"}), '\n');
  for (const std::string& metric : metrics) AwaitData(metric);

  Stop("scheduler");
  AwaitData("ALERTS{alertname='BerthHasNoLeader'}");
}

}  // namespace
}  // namespace berth::e2e
