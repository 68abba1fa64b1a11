#include <doctest/doctest.h>

#include <algorithm>

#include "cnn/session.hpp"
#include "graph/model_data.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

TEST_CASE("a session keeps the plans of its latest sizes, and no more") {
  int graphs_made = 0;
  ModelData open{Graph::taking({1, 1, 0}), {{0}, {1}}};
  open.graph_for = [&](const std::vector<Dims>& dims, const auto& /*layers*/) {
    ++graphs_made;
    Graph graph = Graph::taking({1, 1, dims.front().back()});
    graph.append({"relu", Activation{}, {}, relu});
    graph.output_last();
    return graph;
  };
  Session session(Model(open));
  CHECK_REFUSED((void)session.batch(), "leaves the size of axis 3 of its input 'input' open");

  const auto graphs_after = [&](int width) {
    const HostTensor ones{{1, 1, 1, width}, std::vector<float>(width, 1)};
    CHECK(std::ranges::equal(session.run({{"input", ones}}).at("output").bytes(), ones.bytes()));
    return graphs_made;
  };
  CHECK(graphs_after(2) == 1);
  CHECK(graphs_after(3) == 2);
  const std::size_t bytes = session.device_bytes();
  CHECK(graphs_after(2) == 2);
  CHECK(graphs_after(4) == 3);
  CHECK(graphs_after(2) == 3);
  CHECK(graphs_after(3) == 4);
  CHECK(session.device_bytes() == bytes);
}

}  // namespace
}  // namespace cnn::test
