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

  // A rate needs a change between two scrapes.
  for (const char* name : {"first", "second"}) {
    Create(Pod(name));
    Exec({"scancel", JobOf(AwaitRunning(name))});
    AwaitGone(name);
  }
  const auto panels = Object::Parse(ReadFile(kFiles + "dashboard.json")).Items("/panels");
  ASSERT_FALSE(panels.empty());
  for (const Object& panel : panels) {
    EXPECT_FALSE(panel.Items("/targets").empty()) << panel["/title"];
    for (const Object& target : panel.Items("/targets")) AwaitData(target["/expr"]);
  }
  const Words metrics = Split(Exec({"grep", "-oE", "berth_[a-z_]+", kFiles + "alerts.yaml"}), '\n');
  for (const std::string& metric : metrics) AwaitData(metric);

  Stop("scheduler");
  AwaitData("ALERTS{alertname='BerthHasNoLeader'}");
}

}  // namespace
}  // namespace berth::e2e
