#include "bridge/kube/owners.h"

#include <gmock/gmock.h>

namespace berth::kube {
namespace {

class Owners : public testing::Test {
 protected:
  std::vector<std::string> paths_;
  OwnerReader reader_{[this](const Request& request) {
    paths_.push_back(request.path);
    return Response{200, R"({"resources": [
      {"name": "sandboxes/status", "kind": "Sandbox", "namespaced": true},
      {"name": "sandboxes", "kind": "Sandbox", "namespaced": true},
      {"name": "fleets", "kind": "Fleet", "namespaced": false}]})"};
  }};
};

TEST_F(Owners, TheApiServerIsAskedOnceWhatAKindIsCalled) {
  for (const char* name : {"a", "b"})
    EXPECT_TRUE(reader_.Read("ns", {"x/v1", "Sandbox", name}).Ok());
  EXPECT_THAT(paths_, testing::ElementsAre("/apis/x/v1", "/apis/x/v1/namespaces/ns/sandboxes/a",
                                           "/apis/x/v1/namespaces/ns/sandboxes/b"));
}

TEST_F(Owners, NoReferenceLeadsOutOfTheNamespace) {
  EXPECT_EQ(reader_.Read("ns", {"v1", "Fleet", "a"}).status, 404);
  reader_.Read("ns", {"../v1/..", "Sandbox", ".."});
  EXPECT_THAT(paths_, testing::ElementsAre("/api/v1", "/apis/-/v1%2F..",
                                           "/apis/-/v1%2F../namespaces/ns/sandboxes/-"));
}

}  // namespace
}  // namespace berth::kube
