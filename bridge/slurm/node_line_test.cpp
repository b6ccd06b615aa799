#include "bridge/slurm/node_line.h"

#include <gmock/gmock.h>

namespace berth::slurm {
namespace {

using testing::EndsWith;

TEST(NodeLine, HasGpusAndATopologyOnlyIfTheNodeDoes) {
  ExternalNode node{
      .name = "n", .address = "10.0.0.1", .cpus = 6, .memory_mib = 512, .features = {"a", "b"}};
  EXPECT_EQ(NodeLineOf(node),
            "NodeName=n NodeAddr=10.0.0.1 State=External CPUs=6 Sockets=1 CoresPerSocket=6 "
            "ThreadsPerCore=1 RealMemory=512 Features=a,b");
  node.topology = "default:b1";
  node.gpus = 1;
  EXPECT_THAT(NodeLineOf(node), EndsWith(" Topology=default:b1 Gres=gpu:1 "
                                         "GresConf=count=1,name=gpu,file=/dev/nvidia[0-0]"));
  node.gpus = 4;
  node.gpu_type = "h100";
  EXPECT_THAT(
      NodeLineOf(node),
      EndsWith(" Gres=gpu:h100:4 GresConf=count=4,name=gpu,type=h100,file=/dev/nvidia[0-3]"));
}

}  // namespace
}  // namespace berth::slurm
