#include "e2e/support/installed.h"

namespace berth::e2e {
namespace {

using Clone = InstalledTest;

TEST_F(Clone, BuildsInstallsAndRunsAPodAfterItsSourcesAreGone) {
  const std::string folder = ScratchFolder();
  const std::string source = folder + "/berth";
  RunHere({"git", "clone", "--quiet", ".", source});
  // File by file, which shows that each includes what it uses.
  RunHere({"cmake", "-S", source, "-B", source + "/build", "-G", "Ninja", "-DBERTH_TESTS=OFF",
           "-DCMAKE_UNITY_BUILD=OFF"});
  RunHere(
      {"env", "CCACHE_BASEDIR=" + source, "nice", "cmake", "--build", source + "/build", "-j2"});
  RunHere({"cmake", "--install", source + "/build", "--prefix", folder + "/usr"});
  RunHere({"rm", "-rf", source});
  RunMainJobFrom(folder + "/usr");
}

}  // namespace
}  // namespace berth::e2e
