// What is free, and who holds the rest.

#include "e2e/cli/fixture.h"

namespace berth::e2e {
namespace {

using Reports = Plugin;

TEST_F(Reports, PartitionsShowWhatIsFreeWhoWaitsAndTheTimeLimits) {
  ReconfigureSlurm({"PartitionName=short Nodes=n4 DefaultTime=30 MaxTime=1-12",
                    "PartitionName=secret Nodes=n4 Hidden=YES"});
  AwaitJobState(Sbatch({"--nodelist=n1", "--cpus-per-task=3", "--mem=1G"}), "RUNNING");
  Create({Pod("gpu").Sunk("required-nodes", "n2").Request("memory", "2Gi").Gpus(2),
          Pod("waits")
              .Sunk("partition", "sandboxes")
              .Sunk("required-nodes", "n1")
              .Request("cpu", "6")});
  Exec({"scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=repair"});

  const std::string table = AwaitAnswer(
      "partitions", {}, "hpc-prod +up +8/16 .*sandboxes +up +12/16 +13Gi/16Gi +2/4 +1 +none +none");
  EXPECT_THAT(table, AllOf(ContainsRegex(R"(all\* +up +20/32 +21Gi/32Gi +4/8 +0 )"),
                           ContainsRegex("short +up +8/8 [^\n]* 0:30:00 +1-12:00:00"),
                           Not(HasSubstr("secret"))));
  const Object all = AsJson("partitions").At("/items/0");
  EXPECT_EQ(all["/name"] + " " + all["/default"], "all true");
  // Allocated, idle, out of service, and all.
  EXPECT_EQ(Exec({"sinfo", "--noheader", "--partition=all", "--format=%C"}),
            "4/" + all["/free/cpus"] + "/8/" + all["/total/cpus"]);
}

TEST_F(Reports, PartitionsShowNothingThatPrivateDataHides) {
  const auto published = [] {
    return ApiGet("/api/v1/namespaces/berth-system/configmaps/berth-status")["/data/partitions"];
  };
  ReconfigureSlurm({"PrivateData=jobs"});
  EXPECT_THAT(AwaitAnswer("partitions", {}, "sandboxes +up +16/16 +16Gi/16Gi +4/4 +- "),
              HasSubstr("PrivateData hides the figures"));
  ReconfigureSlurm({"PrivateData=nodes"});
  AwaitAnswer("partitions", {}, "sandboxes +up +- +- +- +0 ");
  EXPECT_THAT(published(), Not(HasSubstr("cpus")));
  ReconfigureSlurm({"PrivateData=partitions"});
  AwaitAnswer("partitions", {}, "PrivateData hides the partitions");
  EXPECT_THAT(published(), Not(HasSubstr("sandboxes")));
}

TEST_F(Reports, UsageAddsUpRequestsAndWhatSlurmHoldsForThem) {
  const std::string other = NewNamespace();
  const auto small = [](const std::string& name) {
    return Pod(name).Sunk("user-id", "2001").Request("cpu", "250m");
  };
  Create({small("a").Label("app", "web"), small("b").Gpus(2), small("held").Sunk("priority", "0"),
          Pod("c").Sunk("user-id", "2002")});
  Create(small("d").Namespace(other));
  for (const std::string& name : Words{"a", "b", "c", other + "/d"}) AwaitBound(name);
  AwaitUnscheduled("held", "JobHeld");

  // Nobody named an account: these are the users' defaults, which only Slurm knows.
  EXPECT_THAT(Exec(Berth("usage")),
              AllOf(ContainsRegex(Namespace() + " +2001 +research +2 +0.5/2 +128Mi/128Mi +2/2 +1 "
                                                "+cpu=0.25,mem=64Mi,gpu=0"),
                    ContainsRegex(Namespace() + " +2002 +prod +1 +1/1 "), Not(HasSubstr(other))));
  EXPECT_THAT(Exec(Berth("usage", {"-A"})), ContainsRegex(other + " +2001 +research +1 +0.25/1 "));
  const Object research = AsJson("usage", {"-A", "--by", "account"}).At("/items/1");
  EXPECT_EQ(research["/account"], "research");
  EXPECT_EQ(research["/requested/cpus"], "0.75");
  EXPECT_EQ(research["/held/cpus"], "3");
  EXPECT_EQ(AsJson("usage", {"-l", "app=web"})["/items/0/requested/pods"], "1");
}

TEST_F(Reports, QueueTakesASelectorAndShowsWhatSlurmGranted) {
  const std::string parent =
      Sbatch({"--partition=hpc-prod", "--account=research"}, "exec sleep 3600", 2002);
  AwaitJobState(parent, "RUNNING");
  Create({Pod("child").Label("app", "web").Annotate("berth.slurm/parent-job", parent),
          Pod("either").Sunk("partition", "sandboxes,hpc-prod")});
  AwaitBound("child");
  const std::string granted = ShowJob(JobOf(AwaitBound("either")))["Partition"];

  EXPECT_THAT(Exec(Berth("queue", {"-l", "app=web"})),
              AllOf(ContainsRegex("child +[0-9]+ +hpc-prod +2002 "), Not(HasSubstr("either"))));
  EXPECT_EQ(AsJson("queue", {"-l", "app=web"})["/items/0/account"], "research");
  EXPECT_THAT(Exec(Berth("queue")), ContainsRegex("either +[0-9]+ +" + granted + " +0 "));
  for (const std::string command : {"queue", "usage"}) {
    EXPECT_THAT(TryExec(Berth(command, {"-l", "app=a b"})).err,
                HasSubstr(R"(with -l "app=a b": found 'b')"));
    EXPECT_THAT(TryExec(Berth(command, {"-l", "app=web", "--context", "absent"})).err,
                AllOf(HasSubstr("absent"), Not(HasSubstr("with -l"))));
  }
}

}  // namespace
}  // namespace berth::e2e
