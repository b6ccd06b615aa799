// What ./dev does before there is a cluster, on machines that differ from this one.

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "bridge/http/server.h"
#include "bridge/http/testing/fixtures.h"
#include "e2e/support/process.h"

namespace berth::e2e {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

const Words kKubernetes = {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet",
                           "kubectl"};

std::string FirstLineOf(const Words& command, const std::string& input = "") {
  return Split(Process(command, input).Wait().out, '\n').at(0);
}

std::string Script(const std::string& name) { return "#!/bin/sh\necho " + name + "\n"; }

// A machine with no conda and no Kubernetes, and a server that has the official releases' layout.
class Fetch : public ::testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(path_);
    for (const char* program : {"bash", "chmod", "curl", "dpkg", "flock", "gzip", "ln", "mkdir",
                                "mv", "rm", "sha256sum", "tail", "tar"}) {
      fs::create_symlink(fs::path("/usr/bin") / program, path_ / program);
    }
    const std::string architecture = FirstLineOf({"dpkg", "--print-architecture"});
    kubernetes_ = "/release/v1.34.3/bin/linux/" + architecture + "/";
    for (const std::string& program : kKubernetes) Publish(kubernetes_ + program, Script(program));

    const std::string platform = "linux-" + architecture;
    fs::create_directory(folder_.Path() + "/" + platform);
    folder_.Write(platform + "/helm", Script("helm"));
    helm_ = "/helm-v4.2.0-" + platform + ".tar.gz";
    Publish(helm_, Process({"tar", "-czC", folder_.Path(), platform}).Wait().out);

    server_ = http::Server::Start({.listen = "127.0.0.1:0"}, std::bind_front(&Fetch::Answer, this))
                  .value();
    url_ = "http://127.0.0.1:" + std::to_string(server_->Port());
  }

  void Publish(const std::string& path, const std::string& content) {
    Replace(path, content);
    Replace(path + ".sha256", FirstLineOf({"sha256sum"}, content).substr(0, 64));
  }

  // Empty content removes the file.
  void Replace(const std::string& path, const std::string& content) {
    const std::lock_guard lock(mutex_);
    files_[path] = content;
  }

  // Kubernetes' own server redirects to a content network.
  void Answer(const http::Request& request, const http::Reply& reply) {
    if (!request.path.starts_with("/cdn/")) {
      return reply({.status = 302, .headers = {{"Location", "/cdn" + request.path}}});
    }
    const std::lock_guard lock(mutex_);
    const std::string& content = files_[request.path.substr(4)];
    reply({.status = content.empty() ? 404 : 200, .body = content});
  }

  Output TryFetch() const {
    return Process({"env", "--ignore-environment", "PATH=" + path_.string(),
                    "BERTH_CACHE_DIR=" + cache_.string(),
                    "KUBERNETES_RELEASE_URL=" + url_ + "/release", "HELM_RELEASE_URL=" + url_ + "/",
                    "./dev", "fetch"})
        .Wait();
  }

  void ExpectEverythingFetched() const {
    const Output output = TryFetch();
    ASSERT_EQ(output.status, 0) << output.err;
    for (const std::string& program : Concat(kKubernetes, {"helm"})) {
      EXPECT_EQ(FirstLineOf({cache_ / "bin" / program}), program);
    }
  }

  // The lines of a failed run, less those that report progress.
  Words Complaints() const {
    const Output output = TryFetch();
    EXPECT_EQ(output.status, 1);
    Words lines = Split(output.out + output.err, '\n');
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("dev: fetching"); });
    return lines;
  }

  const http::testing::ScratchFolder folder_;
  const fs::path path_ = folder_.Path() + "/path";
  const fs::path cache_ = folder_.Path() + "/a cache";
  std::string kubernetes_;
  std::string helm_;
  std::string url_;
  std::mutex mutex_;
  std::map<std::string, std::string> files_;
  std::unique_ptr<http::Server> server_;
};

TEST_F(Fetch, TakesTheOfficialReleasesOnce) {
  ExpectEverythingFetched();
  server_.reset();
  ExpectEverythingFetched();
}

TEST_F(Fetch, TakesWhatThePathHasAndDownloadsTheRest) {
  folder_.Write("path/helm", Script("helm"));
  Replace(helm_, "");
  ExpectEverythingFetched();
}

TEST_F(Fetch, AnUnreachableServerGetsOneLine) {
  server_.reset();
  EXPECT_THAT(Complaints(), ElementsAre(AllOf(HasSubstr("cannot download " + url_),
                                              HasSubstr("KUBERNETES_RELEASE_URL"))));
}

TEST_F(Fetch, AMissingFileGetsOneLine) {
  Replace(helm_, "");
  EXPECT_THAT(Complaints(), ElementsAre(AllOf(HasSubstr(helm_), HasSubstr("404"),
                                              HasSubstr("HELM_RELEASE_URL"))));
}

TEST_F(Fetch, ADamagedFileIsNeverUsedAndTheNextRunGoesOnFromIt) {
  Replace(kubernetes_ + "kubelet", "<html>Please log in</html>");
  EXPECT_THAT(Complaints(), ElementsAre(HasSubstr("kubelet does not match its checksum")));
  EXPECT_FALSE(fs::exists(cache_ / "bin/kubelet"));
  Publish(kubernetes_ + "kubelet", Script("kubelet"));
  Replace(kubernetes_ + "kube-apiserver", "");
  ExpectEverythingFetched();
}

TEST_F(Fetch, AMissingToolGetsOneLineThatNamesItsPackage) {
  fs::remove(path_ / "curl");
  EXPECT_THAT(Complaints(), ElementsAre(HasSubstr("install Debian's package curl")));
  fs::remove(path_ / "flock");
  EXPECT_THAT(Complaints(), ElementsAre(HasSubstr("install Debian's package util-linux")));
}

TEST_F(Fetch, ACondaThatFailsGetsOneLine) {
  folder_.Write("path/conda", "#!/bin/sh\necho solving; echo no network >&2; exit 1\n");
  EXPECT_THAT(Complaints(), ElementsAre(HasSubstr("conda cannot fetch kubernetes (no network)")));
}

TEST(Host, AnotherSystemIsToldFirstWhatIsSupported) {
  // As /etc/debian_version reads on Debian 11, Debian testing and Ubuntu.
  for (const std::string version : {"11.9", "forky/sid", "trixie/sid"}) {
    for (const char* command : {"demo", "test", "up"}) {
      const Output output = Process({"env", "BERTH_DEBIAN=" + version, "./dev", command}).Wait();
      EXPECT_EQ(output.status, 1);
      EXPECT_THAT(Split(output.out + output.err, '\n'),
                  ElementsAre(AllOf(StartsWith("dev: this runs on Debian 12 and 13"),
                                    HasSubstr("virtual machine"), HasSubstr("cmake"))));
    }
  }
}

}  // namespace
}  // namespace berth::e2e
