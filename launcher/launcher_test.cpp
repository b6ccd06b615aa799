#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "bridge/http/testing/fixtures.h"
#include "launcher/chooser.h"

namespace berth::launcher {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(ClientConf, KeepsOnlyWhatReachesTheControllerHoweverItIsTyped) {
  const std::string clean =
      "AuthType=\"auth/slurm\"\nClusterName=\"a\"\nSlurmctldHost=\"one(10.0.0.1)\"\n"
      "SlurmctldHost=\"two\"\n";
  for (const char* typed :
       {"ClusterName=a\nAuthType=auth/slurm\nSlurmctldHost=one(10.0.0.1)\nSlurmctldHost=two",
        "\xef\xbb\xbf"
        "clustername = a \r\nAUTHTYPE=auth/slurm# why\r\n\r\n  SlurmctldHost=\"one(10.0.0.1)\" "
        "\\\r\n SlurmctldHost=two\r\n#SlurmctldHost=three\r\n",
        "KeyOf2711=yes ClusterName=b\nClusterName=a\nDebugFlags=New\nPluginDir=/opt\n"
        "NodeName=n1 Reason=\"caf\xe9 SlurmctldPort=1\" CPUs=2\nAuthType=auth/slurm\n"
        "ControlMachine=one\nControlAddr=10.0.0.1\nBackupController=two\n"}) {
    EXPECT_EQ(ClientConf::Parse(typed).Text(), clean) << typed;
  }
}

TEST(ClientConf, AnyTextGivesOnlyKnownKeysAndReadsBackTheSame) {
  const auto piece = rc::gen::element<std::string>("SlurmctldHost", "AuthInfo", "Odd", "=", "=",
                                                   "\"", " ", "\n", "\r", "#", "a", "\xff");
  EXPECT_TRUE(rc::check([&] {
    std::string typed;
    for (const auto& it : *rc::gen::container<std::vector<std::string>>(piece)) typed += it;
    const ClientConf conf = ClientConf::Parse(typed);
    RC_ASSERT(!("\n" + conf.Text()).starts_with("\nOdd"));
    RC_ASSERT(conf.Text().find("\nOdd") == std::string::npos);
    RC_ASSERT(ClientConf::Parse(conf.Text()).Text() == conf.Text());
  }));
}

TEST(ClientConf, FollowsIncludesAndRefusesALoop) {
  const http::testing::ScratchFolder folder;
  folder.Write("a.conf", "SlurmctldHost=one\n");
  const std::string path = folder.Write(
      "slurm.conf", "ClusterName=a\ninclude nodes.conf\nInclude %c.conf\nSlurmctldHost=two\n");
  EXPECT_THAT(ClientConf::Read(path)->ValuesOf("SlurmctldHost"), ElementsAre("one", "two"));
  folder.Write("a.conf", "include a.conf\ninclude a.conf\n");
  EXPECT_THAT(ClientConf::Read(path).error(), HasSubstr("remove the loop"));
}

TEST(Site, NamesWhatIsMissingOrMistyped) {
  const http::testing::ScratchFolder folder;
  EXPECT_THAT(Site::From({.conf_file = folder.Path() + "/absent"}).error(),
              AllOf(HasSubstr("/absent"), HasSubstr("SLURM_CONF_SERVER")));
  EXPECT_THAT(Site::From({.conf_file = folder.Write("f", "include ctl.conf")}).error(),
              HasSubstr("no SlurmctldHost"));
  for (const std::string server : {"ctl:0", "ctl:65536", "http://ctl", "a b", "::1"}) {
    EXPECT_THAT(Site::From({.conf_server = server}).error(),
                AllOf(HasSubstr(server), HasSubstr("HOST:PORT")));
  }
  EXPECT_EQ(Site::From({.conf_server = " [fd00::1]:7000, b "})->FirstConf(),
            ClientConf::Parse("ClusterName=unknown "
                              "SlurmctldHost=fd00::1 SlurmctldHost=b SlurmctldPort=7000"));
}

TEST(Site, KeepsTheGivenAddressUnlessTheControllerHasABackup) {
  const Site site = Site::From({.conf_server = "service:7000"}).value();
  const std::string lone = "ClusterName=a SlurmctldHost=one SlurmctldPort=6817 MessageTimeout=30";
  EXPECT_EQ(site.ConfWith(ClientConf::Parse(lone)),
            ClientConf::Parse(
                "ClusterName=a SlurmctldHost=service SlurmctldPort=7000 MessageTimeout=30"));
  const ClientConf pair = ClientConf::Parse(lone + " SlurmctldHost=two SlurmctldAddr=vip");
  EXPECT_EQ(site.ConfWith(pair), pair);

  const http::testing::ScratchFolder folder;
  const Site listed = Site::From({.conf_file = folder.Write("f", "SlurmctldHost=mine")}).value();
  EXPECT_EQ(listed.ConfWith(pair),
            ClientConf::Parse("ClusterName=a SlurmctldHost=mine MessageTimeout=30"));
}

TEST(Site, SendsUsersNamesUntilTheControllerSaysThatItNeedsNone) {
  const ClientConf learnt = ClientConf::Parse("AuthInfo=socket=/x,use_client_ids,ttl=90");
  const Site sackd = Site::From({.conf_server = "ctl", .overrides = "AuthType=auth/slurm"}).value();
  EXPECT_EQ(sackd.FirstConf().ValueOf("AuthInfo"), "use_client_ids");
  EXPECT_EQ(sackd.ConfWith(learnt).ValueOf("AuthInfo"), "use_client_ids,ttl=90");
  EXPECT_EQ(sackd.ConfWith({}).ValueOf("AuthInfo"), "");
  // munge would take that word for the path of its socket.
  const Site munge = Site::From({.conf_server = "ctl"}).value();
  EXPECT_EQ(munge.FirstConf().ValueOf("AuthInfo"), "");
  EXPECT_EQ(munge.ConfWith(learnt).ValueOf("AuthInfo"), "ttl=90");
}

TEST(Site, FindsTheAuthorityBesideSlurmConf) {
  const http::testing::ScratchFolder folder;
  const std::string path = folder.Write("f", "SlurmctldHost=a TLSType=tls/s2n TLSParameters=x=1");
  EXPECT_EQ(Site::From({.conf_file = path})->FirstConf().ValueOf("TLSParameters"),
            "ca_cert_file=" + folder.Path() + "/ca_cert.pem,x=1");
  EXPECT_EQ(Site::From({.conf_file = path, .overrides = "TLSParameters=ca_cert_file=/ca"})
                ->FirstConf()
                .ValueOf("TLSParameters"),
            "ca_cert_file=/ca");
}

TEST(Invocation, EnablesIpv6OnlyForAControllerThatHasNoOtherAddress) {
  for (const auto& [host, parameters] : {std::pair("::1", "EnableIPv6"), {"127.0.0.1", ""}}) {
    const Invocation invocation(
        {"/absent"}, ClientConf::Parse("SlurmctldHost=" + std::string(host)), {"berth-scheduler"});
    const auto conf = ClientConf::Read(invocation.command().variables.at("SLURM_CONF"));
    EXPECT_EQ(conf->ValueOf("CommunicationParameters"), parameters);
  }
}

class Choosing : public testing::Test {
 protected:
  // A controller accepts its own release and the three before.
  Result<Answer> Reply(const Build& build, const ClientConf& conf) {
    static const std::vector<std::string> kReleases = {"24.05", "24.11", "25.05", "25.11", "26.05",
                                                       "26.11", "27.05", "27.11", "28.05"};
    asked.push_back(build.Release());
    const auto behind =
        std::ranges::find(kReleases, release) - std::ranges::find(kReleases, build.Release());
    if (behind < 0 || behind > 3 || build.Release() == broken ||
        conf.ValueOf("SlurmctldHost") == gone)
      return Fail("is refused");
    return Answer{release, ClientConf::Parse(says)};
  }

  std::string ChoiceAt(const std::string& controller) {
    release = controller;
    asked.clear();
    return chooser.Refresh() ? chooser.Current().build.Release() : "none";
  }

  std::string release;
  std::string says = "ClusterName=a";
  std::string broken;
  std::string gone;
  std::vector<std::string> asked;
  Chooser chooser{{{"/26.05"}, {"/24.11"}},
                  Site::From({.conf_server = "ctl"}).value(),
                  std::bind_front(&Choosing::Reply, this)};
};

TEST_F(Choosing, TakesTheNewestThatIsAcceptedWhateverCameBefore) {
  const std::map<std::string, std::string> expected = {
      {"24.05", "none"},  {"24.11", "24.11"}, {"25.05", "24.11"}, {"25.11", "24.11"},
      {"26.05", "26.05"}, {"26.11", "26.05"}, {"27.11", "26.05"}, {"28.05", "none"}};
  for (const auto& before : expected) {
    for (const auto& [controller, build] : expected) {
      ChoiceAt(before.first);
      EXPECT_EQ(ChoiceAt(controller), build) << before.first << " and then " << controller;
    }
  }
}

TEST_F(Choosing, MakesNoCallThatAnUnchangedControllerRefuses) {
  ChoiceAt("25.11");
  ChoiceAt("25.11");
  EXPECT_THAT(asked, ElementsAre("24.11"));
}

TEST_F(Choosing, KeepsItsChoiceThroughAnOutageAndSaysWhatItHas) {
  ChoiceAt("24.11");
  const Choice before = chooser.Current();
  gone = "ctl";
  EXPECT_EQ(chooser.Refresh().error(),
            "the build for 24.11 is refused. the build for 26.05 is refused");
  EXPECT_EQ(chooser.Current(), before);
  EXPECT_THAT(chooser.Advice(), AllOf(HasSubstr("runs at ctl"), HasSubstr("24.11 and 26.05"),
                                      HasSubstr("BASE_IMAGE")));
}

TEST_F(Choosing, StaysWithAnOlderBuildWhileTheNewerDoesNotWork) {
  broken = "26.05";
  EXPECT_EQ(ChoiceAt("26.05"), "24.11");
}

TEST_F(Choosing, KeepsABuildThatHasWorkedThoughOnlyAnOlderOnesCallGetsThrough) {
  ChoiceAt("26.05");
  broken = "26.05";
  EXPECT_EQ(ChoiceAt("26.05"), "26.05");
}

TEST_F(Choosing, GoesBackToTheGivenAddressWhenTheControllersHaveMoved) {
  says = "SlurmctldHost=one SlurmctldHost=two";
  ChoiceAt("26.05");
  gone = "one,two";
  says = "SlurmctldHost=three SlurmctldHost=four";
  EXPECT_EQ(ChoiceAt("26.05"), "26.05");
  EXPECT_EQ(chooser.Current().conf.ValueOf("SlurmctldHost"), "three,four");
}

}  // namespace
}  // namespace berth::launcher
