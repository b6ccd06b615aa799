// ./dev keeps its promises to the machine that it runs on.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string Machine(const Words& command) { return Process(command).Wait().out; }

TEST(DevTest, ExecPassesInputOutputAndStatus) {
  const Output output = TryExec({"sh", "-c", "cat; echo problem >&2; exit 7"}, "input");
  EXPECT_EQ(output.out, "input");
  EXPECT_EQ(output.err, "problem\n");
  EXPECT_EQ(output.status, 7);
  EXPECT_EQ(Exec({"--node", "n2", "cat", "/proc/sys/kernel/hostname"}), "n2");
  EXPECT_EQ(Exec({"--user", "2002", "id", "--user"}), "2002");
}

TEST(DevTest, TheClusterHasNoRouteOut) {
  EXPECT_THAT(Exec({"ip", "route"}), Not(HasSubstr("default")));
  for (const Object& link : Object::Parse(Exec({"ip", "-json", "link"})).Items("")) {
    EXPECT_THAT(link["/ifname"], ::testing::MatchesRegex("lo|cluster|n[1-9]"));
  }
}

TEST(DevTest, AMistakeGetsOneLineThatNamesIt) {
  const std::pair<Words, std::string> cases[] = {
      {{"launch"}, "launch"},
      {{"up", "--guard"}, "--guard"},
      {{"up", "--slurm", "21.08"}, "21.08"},
      {{"up", "--config", "absent.yaml"}, "absent.yaml"},
      {{"kill", "shceduler"}, "shceduler"},
      {{"logs", "nothing"}, "nothing"},
      {{"e2e", "nothing"}, "lifecycle"},
  };
  for (const auto& [arguments, named] : cases) {
    const Output output = TryDev(arguments);
    EXPECT_EQ(output.status, 1) << named;
    EXPECT_THAT(Split(output.err, '\n'), ::testing::ElementsAre(HasSubstr(named)));
  }
}

TEST(DevTest, ASecondClusterChangesNothingAndDownLeavesNothing) {
  const std::string name = "probe-" + std::to_string(getpid());
  const auto dev = [&](const Words& arguments) {
    return Concat({"env", "BERTH_CLUSTER=" + name, "./dev"}, arguments);
  };
  const Words settings = {"cat",
                          "/etc/passwd",
                          "/etc/group",
                          "/proc/self/mounts",
                          "/proc/sys/kernel/hostname",
                          "/proc/sys/kernel/panic",
                          "/proc/sys/kernel/panic_on_oops",
                          "/proc/sys/vm/overcommit_memory",
                          "/proc/sys/net/ipv4/ip_forward"};
  const Words cgroups = {"find", "/sys/fs/cgroup", "-name", "berth-" + name, "-prune"};
  const std::string before = Machine(settings);

  const Output up = Process(dev({"up", "--no-scheduler", "--no-webhook"})).Wait();
  EXPECT_EQ(up.status, 0) << up.err;
  EXPECT_EQ(Machine(settings), before);
  EXPECT_THAT(Machine(cgroups), Not(IsEmpty()));
  const Words status = Split(Machine(dev({"status"})), '\n');
  Process guest(dev({"exec", "sh", "-c", "echo in; exec sleep 600"}));
  Await("a command in the cluster", [&] { return !guest.OutputSoFar().out.empty(); });

  EXPECT_EQ(Process(dev({"down"})).Wait().status, 0);
  EXPECT_EQ(guest.Wait().status, 128 + SIGKILL);
  EXPECT_THAT(Machine(cgroups), IsEmpty());
  EXPECT_NE(access((StateFolder() + "/../" + name).c_str(), F_OK), 0);
  EXPECT_THAT(status, Not(IsEmpty()));
  for (const std::string& line : status) {
    Await(line + " to have gone",
          [&] { return access(("/proc/" + Split(line, ' ').back()).c_str(), F_OK) != 0; });
  }
  EXPECT_EQ(Exec({"kubectl", "get", "--raw", "/readyz"}), "ok") << "the first cluster lives on";
}

}  // namespace
}  // namespace berth::e2e
