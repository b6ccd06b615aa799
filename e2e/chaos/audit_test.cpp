// The audit can fail.

#include "e2e/chaos/audit.h"

#include <gmock/gmock.h>

namespace berth::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Record Job(const std::string& id, const std::string& submit, const std::string& end,
           const std::string& state = "COMPLETED") {
  Record job;
  for (const auto& [field, value] : std::map<std::string, std::string>{{"JobID", id},
                                                                       {"JobName", "ns/pod"},
                                                                       {"Submit", submit},
                                                                       {"End", end},
                                                                       {"AllocCPUS", "1"},
                                                                       {"State", state}}) {
    job.Add(field, value);
  }
  return job;
}

TEST(Audit, FindsAnOverlap) {
  const Stay pod{"pod", "n1", 4000, 10, 20};
  EXPECT_THAT(FindOverlaps({pod, {"job", "n1", 8000, 19.9, 30}}, 8),
              ElementsAre(HasSubstr("pod job")));
  EXPECT_THAT(
      FindOverlaps({pod, {"later", "n1", 8000, 20.1, 30}, {"beside", "n2", 8000, 10, 20}}, 8),
      IsEmpty());
}

TEST(Audit, FindsSeatsBeyondTheGrant) {
  const Stay seated{"a", "n1", 600, 10, 20, "1"};
  const std::vector<Record> jobs{Job("1", "1", "30")};
  EXPECT_THAT(FindOverfullJobs({seated, {"b", "n1", 401, 19, 25, "1"}}, jobs),
              ElementsAre(HasSubstr("a b")));
  EXPECT_THAT(FindOverfullJobs({seated, {"b", "n1", 400, 19, 25, "1"}}, jobs), IsEmpty());
}

TEST(Audit, FindsADuplicate) {
  EXPECT_THAT(FindDuplicates({Job("1", "10", "20"), Job("2", "19", "30")}),
              ElementsAre(HasSubstr("1 and 2")));
  EXPECT_THAT(FindDuplicates({Job("1", "10", "20"), Job("2", "20", "30")}), IsEmpty());
}

TEST(Audit, FindsAWrongDeletion) {
  const Record cancelled = Job("1", "10", "20", "CANCELLED by 0");
  EXPECT_THAT(FindWrongDeletions({{"ns/pod", ""}}, {cancelled}, {}),
              ElementsAre(HasSubstr("ns/pod")));
  EXPECT_THAT(FindWrongDeletions({{"ns/pod", ""}}, {cancelled}, {"1"}), IsEmpty());
}

}  // namespace
}  // namespace berth::e2e
