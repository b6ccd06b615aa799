// A job filter, limits, preemption by QOS, and a Prolog that Slurm does not report.

#include "e2e/sites/fixture.h"

namespace berth::e2e {
namespace {

class University : public SiteTest {
 protected:
  void Reserve(const Words& settings) {
    Exec(Concat({"scontrol", "create", "reservation", "ReservationName=" + Namespace()}, settings));
    Defer([name = Namespace()] {
      TryExec({"scancel", "--reservation", name});
      Await("the reservation to go",
            [&] { return TryExec({"scontrol", "delete", "ReservationName=" + name}).status == 0; });
    });
  }
};

TEST_F(University, TheControllerIsDescribedWithAllItsPorts) {
  EXPECT_THAT(Exec({"berth-scheduler", "controller"}), HasSubstr("SlurmctldPort=\"6816-6817\""));
}

TEST_F(University, APodWaitsForThePrologEvenIfBerthIsDownAsItEnds) {
  ExpectBoundOnlyAfterTheProlog([this] { Restart("scheduler"); });
}

TEST_F(University, ThePodShowsTheWordsOfTheFilterAndOfALimit) {
  Create({OfAUser("unfunded").Sunk("wckey", "unfunded"), OfAUser("urgent").Sunk("qos", "urgent"),
          OfAUser("long").Sunk("timeout", "2d"),
          OfAUser("debug").Sunk("qos", "debug").Sunk("timeout", "5")});
  AwaitUnscheduled(
      "unfunded",
      "rejected the placeholder job: This project has no allocation. Write to the help desk.");
  AwaitUnscheduled("urgent", "Urgent work needs a ticket.");
  EXPECT_THAT(AwaitUnscheduled("long", "time limit is invalid"), HasSubstr("2880 minutes"));

  AwaitBound("debug");
  Create(OfAUser("queued").Sunk("qos", "debug").Sunk("timeout", "5"));
  AwaitUnscheduled("queued", "QOSMaxJobsPerUserLimit");
  Create(OfAUser("third").Sunk("qos", "debug").Sunk("timeout", "5"));
  AwaitUnscheduled("third", "QOSMaxSubmitJobPerUserLimit");
  Delete("queued");
  AwaitPlaceholder("third");
}

TEST_F(University, TheFilterChoosesThePartitionAndPolicyJudgesIt) {
  for (const std::string node : {"n1", "n2"}) {
    Exec({"kubectl", "cordon", node});
    Defer([node] { Exec({"kubectl", "uncordon", node}); });
  }
  Create(OfAUser("routed").Gpus(1));
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("routed")))["Partition"], "gpu");
  AwaitEvent("routed", "SlurmMessage", "Your job was sent to partition gpu.");

  Restart("scheduler", "partitionAllowlist: batch");
  Create(OfAUser("forbidden").Gpus(1));
  AwaitUnscheduled("forbidden",
                   "its partition is \"gpu\", which Berth's partitionAllowlist does not allow");
}

TEST_F(University, ADeadlineSetsTheTimeLimitWhereThatIsAllowed) {
  Create({OfAUser("fits").Set("/spec/activeDeadlineSeconds", "3600"),
          OfAUser("beyond").Set("/spec/activeDeadlineSeconds", "864000"),
          OfAUser("debug").Sunk("qos", "debug").Set("/spec/activeDeadlineSeconds", "3600")});
  for (const auto& [pod, limit] : {std::pair("fits", "01:01:00"), std::pair("beyond", "00:30:00"),
                                   std::pair("debug", "00:30:00")}) {
    EXPECT_EQ(ShowJob(JobOf(AwaitBound(pod)))["TimeLimit"], limit) << pod;
  }
}

TEST_F(University, ASandboxHasItsParentsReservationQosAndTime) {
  Reserve({"StartTime=now", "Duration=600", "Nodes=n2", "Users=user2001"});
  const std::string parent = Sbatch({"--reservation", Namespace(), "--qos=scavenger", "--time=300"},
                                    "exec sleep 3600", 2001);
  AwaitJobState(parent, "RUNNING");
  Create(Pod("sandbox").Grace(1).Annotate("berth.slurm/parent-job", parent));
  const Record job = ShowJob(JobOf(AwaitBound("sandbox")));
  EXPECT_EQ(job["Reservation"] + " " + job["QOS"], Namespace() + " scavenger");
  EXPECT_GE(job["EndTime"], ShowJob(parent)["EndTime"]);
}

TEST_F(University, AHigherQosStartsOnlyOnceThePodHasStopped) {
  Create(SlowToStop(OfAUser("victim").Sunk("qos", "scavenger").Sunk("required-nodes", "n1")));
  AwaitLogged("started victim");
  const std::string job = Sbatch({"--nodelist=n1", "--exclusive"}, "true", 2002);
  EXPECT_THAT(AwaitLogged("prolog " + job),
              ContainsRegex("stopped victim\n.*prolog " + job + "\n"));
  AwaitEvent("victim", "SlurmJobPreempted");
}

TEST_F(University, MaintenanceBlocksAPodThatWouldRunIntoIt) {
  Reserve({"StartTime=now+20minutes", "Duration=600", "Nodes=ALL", "Users=root", "Flags=MAINT"});
  Create({OfAUser("long"), OfAUser("short").Sunk("timeout", "10")});
  AwaitUnscheduled("long", "Reserved for maintenance");
  AwaitBound("short");
  EXPECT_THAT(Doctor("2001"), ContainsRegex("warning +trial +[^\n]*would wait in partition batch"));
}

}  // namespace
}  // namespace berth::e2e
