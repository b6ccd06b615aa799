#include "e2e/cli/fixture.h"

namespace berth::e2e {
namespace {

using Why = Plugin;

TEST_F(Why, FindsThePodOfAJobInAnyNamespace) {
  Create({Pod("runs"), Pod("held").Sunk("priority", "0")});
  const std::string job = JobOf(AwaitRunning("runs"));
  AwaitUnscheduled("held", "JobHeld");

  EXPECT_THAT(Exec({"kubectl", "berth", "why", job}),
              HasSubstr("Pod " + Namespace() + "/runs is running"));
  const Object held = AsJson("why", {"job/" + AwaitPlaceholder("held")["JobID"]}).At("/items/0");
  EXPECT_EQ(held["/name"] + " " + held["/state"], "held Queued");
  EXPECT_THAT(held["/explanation"], HasSubstr("scontrol release"));
  EXPECT_THAT(TryExec(Berth("why", {"999999"})).err, HasSubstr("has Slurm job 999999"));
}

TEST_F(Why, GivesTheJobOfAPodThatIsGoneAndHowItEnded) {
  Create({Pod("preempted").Sunk("required-nodes", "n1"),
          Pod("deleted").Sunk("required-nodes", "n2"),
          Pod("failed").Sunk("required-nodes", "n2").Script("exit 9"),
          Pod("done").Sunk("required-nodes", "n2").Script("true")});
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"preempted", JobOf(AwaitRunning("preempted")), "SlurmJobPreempted"},
      {"deleted", JobOf(AwaitRunning("deleted")), "was deleted, not by Berth"},
      {"failed", JobOf(AwaitPhase("failed", "Failed")), "failed with exit code 9"},
      {"done", JobOf(AwaitPhase("done", "Succeeded")), "No failure, eviction or deletion"}};
  Sbatch({"--partition=high", "--exclusive", "--nodelist=n1"});
  for (const char* name : {"deleted", "failed", "done"}) Delete(name);

  for (const auto& [pod, job, ending] : cases) {
    AwaitGone(pod);
    EXPECT_THAT(AwaitAnswer("why", {pod}, ending), ContainsRegex("is gone. [^\n]*job " + job));
    EXPECT_THAT(Exec(Berth("why", {job})), AllOf(HasSubstr("/" + pod + " "), HasSubstr(ending)));
  }
}

TEST_F(Why, PromisesNothingToAPodThatIsOverALimitByItself) {
  LimitUser2001("GrpTRES=gres/gpu=1", "gres/gpu=1(");
  Create(Pod("two").Sunk("user-id", "2001").Gpus(2));
  EXPECT_THAT(AwaitAnswer("why", {"two"}, "AssocGrpGRES"),
              AllOf(HasSubstr("it will never start"), Not(HasSubstr("expects to start"))));

  LimitUser2001("MaxTRES=cpu=1", "MaxTRESPJ=cpu=1");
  Create(Pod("big").Sunk("user-id", "2001").Request("cpu", "2"));
  EXPECT_THAT(AwaitAnswer("why", {"big"}, "AssocMaxCpuPerJobLimit"),
              AllOf(HasSubstr("lower its requests"), HasSubstr("Waiting will not start it")));
  EXPECT_EQ(TryExec(Berth("run", {"-a", "user-id=2001", "--cpu", "2", "true"})).status, 125);
}

TEST_F(Why, PromisesNothingToASandboxWhoseParentHoldsTheWholeNode) {
  const std::string parent = Occupy("n1");
  Create(Pod("sandbox")
             .Annotate("berth.slurm/parent-job", parent)
             .Annotate("berth.slurm/parent-placement", "beside"));
  EXPECT_THAT(AwaitAnswer("why", {"sandbox"}, "its parent, job " + parent + ", leaves no room"),
              AllOf(HasSubstr("Waiting will not start it"), HasSubstr("--exclusive=user"),
                    Not(HasSubstr("next in line")), Not(HasSubstr("expected start"))));
}

TEST_F(Why, GivesANearStartButNoneThatIsAYearAway) {
  Occupy("n1", "30");
  Occupy("n2", "UNLIMITED");
  Create(Pod("never").Sunk("required-nodes", "n2"));
  const std::string job = AwaitPlaceholder("never")["JobID"];
  Await("Slurm's own estimate", [&] { return ShowJob(job)["StartTime"] != "Unknown"; });
  // Berth has read that estimate by the time it has a later one.
  Create(Pod("soon").Sunk("required-nodes", "n1"));
  AwaitAnswer("why", {"soon"}, "Slurm expects to start it by");
  EXPECT_THAT(Exec(Berth("why", {"never"})),
              AllOf(HasSubstr("no estimate of its start"), Not(HasSubstr("expected start"))));
}

TEST_F(Why, SaysThatATimeLimitWouldLetAPodStartBeforeMaintenance) {
  // So soon, Berth gives the pod no limit of its own accord.
  Exec({"scontrol", "create", "reservation", "ReservationName=repair", "StartTime=now+14minutes",
        "Duration=60", "Nodes=ALL", "Users=user2002", "Flags=MAINT"});
  Defer([] { Exec({"scontrol", "delete", "ReservationName=repair"}); });
  Create(Pod("endless"));
  AwaitAnswer("why", {"endless"}, "would let it start: give the pod the annotation .*/timeout");
  Kubectl({"annotate", "pod", "endless", "sunk.coreweave.com/timeout=5"});
  AwaitBound("endless");
}

}  // namespace
}  // namespace berth::e2e
