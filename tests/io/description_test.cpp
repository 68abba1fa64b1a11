#include "io/model/description.hpp"

#include <fmt/format.h>

#include "support/refusal.hpp"

namespace cnn {
namespace {

ModelData parse_layers(std::string_view layers) {
  return parse_description(fmt::format(
      R"({{"version": 1, "input": {{"shape": [4, 9, 7], "mean": [1, 2, 3, 4], "std": 2.5,
           "calibrated": [-2, 2]}}, "layers": [{}]}})",
      layers));
}

constexpr std::string_view branching_layers = R"(
  {"name": "left", "op": "conv", "outputs": 4, "groups": 2, "kernel": [3, 1], "dilation": [2, 1],
   "padding": [2, 0], "activation": "relu", "calibrated": [0, 5.5]},
  {"op": "add", "inputs": ["input", "left"], "activation": [null, 6]},  // A shortcut.
  {"op": "max_pool", "kernel": 3, "stride": 2, "padding": [0, 0, 1, 1]},
  {"op": "average_pool", "kernel": 2},
  {"op": "dense", "outputs": 2})";

TEST_CASE("a description covers windows, branches, clamps and ranges, and survives saving") {
  ModelData model = parse_layers(branching_layers);
  SUBCASE("as written") {}
  SUBCASE("saved and read again") { model = parse_description(describe(model)); }

  REQUIRE(model.graph.layers.size() == 5);
  CHECK(model.normalisation.mean == std::vector<float>{1, 2, 3, 4});
  CHECK(model.normalisation.deviation == std::vector<float>(4, 2.5F));
  CHECK(model.graph.calibrated(0) == Range{-2, 2});
  const auto& convolution = std::get<Convolution>(model.graph.layers[0].operation);
  CHECK(convolution.groups == 2);
  CHECK(convolution.window == Window{.size = {3, 1}, .dilation = {2, 1}, .padding = {2, 0, 2, 0}});
  CHECK(model.graph.layers[0].clamp == relu);
  CHECK(model.graph.layers[0].calibrated == Range{0, 5.5});
  CHECK(model.graph.layers[1].name == "add_2");
  CHECK(model.graph.layers[1].inputs == std::vector{0, 1});
  CHECK(model.graph.layers[1].clamp == Range{.high = 6});
  CHECK(model.graph.layers[2].shape == Shape{4, 4, 3});
  CHECK(std::get<Pooling>(model.graph.layers[3].operation).kind == Pooling::Kind::average);
  CHECK(model.graph.layers[3].shape == Shape{4, 2, 1});
  CHECK(model.classifier.class_names == std::vector<std::string>{"0", "1"});
}

TEST_CASE("the layers of integers and places survive saving") {
  const std::string saved = describe(parse_layers(R"(
    {"name": "n", "op": "integer_literal", "shape": [1, 1, 1], "values": [-2147483648]},
    {"name": "best", "op": "top_k", "inputs": ["input"], "count": 2, "floor": "-inf"},
    {"name": "odd", "op": "integers", "kind": "modulo", "inputs": ["best", "n"], "checked": false},
    {"name": "taken", "op": "gather", "inputs": ["odd", "input"], "shape": [2, 9, 7],
     "start_loops": [[2, 0], [63, 1]], "index_loops": [[126, 1]], "axes": [[4, 63]]},
    {"op": "scatter", "inputs": ["odd", "input", "taken"], "join": "max", "count": 126, "skips": true,
     "start_loops": [[2, 0], [63, 1]], "index_loops": [[126, 1]], "update_loops": [[126, 1]],
     "axes": [[4, 63]]},
    {"name": "sums", "op": "scan", "span": "exclusive"},
    {"op": "sampling", "inputs": ["sums", "taken"], "filter": "cubic", "outside": "border",
     "unit": "edges"},
    {"op": "pool_places", "kernel": 2})"));
  const ModelData model = parse_description(saved);
  CHECK(describe(model) == saved);
  const std::vector<Layer>& layers = model.graph.layers;
  REQUIRE(layers.size() == 8);
  CHECK(std::get<IntegerLiteral>(layers[0].operation).values->front() == -2'147'483'648);
  CHECK(std::get<TopK>(layers[1].operation).floor == Range{}.low);
  CHECK_FALSE(std::get<Integral>(layers[2].operation).checked);
  CHECK(std::get<Scatter>(layers[4].operation).skips);
  CHECK(std::get<Sampling>(layers[6].operation).filter == Sampling::Filter::cubic);
  CHECK(layers[3].domain == Domain::real);
  CHECK(layers[7].domain == Domain::integer);
  CHECK_REFUSED(parse_layers(R"({"op": "gather", "inputs": ["input", "input"], "shape": [1, 1, 1],
                                 "start_loops": [], "index_loops": [], "axes": [[5, 63]]})"),
                "its indices reach past the 252 values");
}

TEST_CASE("a faulty description is refused with the place and the cause") {
  CHECK_REFUSED(parse_layers(R"({"op": "lstm"})"),
                R"(layer 1: unknown op "lstm"; choose from conv)");
  CHECK_REFUSED(parse_layers(R"({"op": "dense"})"), R"("outputs" is missing)");
  CHECK_REFUSED(parse_layers(R"({"op": "dense", "outputs": 2.5})"),
                "outputs: expected a 32-bit whole");
  CHECK_REFUSED(parse_layers(R"({"op": "dense", "outputs": 4294967298})"), "32-bit");
  CHECK_REFUSED(parse_layers(R"({"op": "max_pool", "kernel": 2, "strides": 1})"),
                R"(key "strides")");
  CHECK_REFUSED(parse_layers(R"({"op": "dense", "outputs": 2, "outputs": 3})"), "appears twice");
  CHECK_REFUSED(parse_layers(R"({"op": "add", "inputs": ["input", "later"]})"), R"(named "later")");
  CHECK_REFUSED(parse_layers(R"({"name": "input", "op": "dense", "outputs": 2})"), "is taken");
  CHECK_REFUSED(parse_layers(""), "expected a list of layers");
  CHECK_REFUSED(parse_description(R"({"version": 2})"), "format version is 2");
  CHECK_REFUSED(parse_description("{\n,"), "line 2");
}

TEST_CASE("a description past a limit is refused") {
  CHECK_REFUSED(parse_description(std::string(100'000, '[')), "deeper than the limit");
  CHECK_REFUSED(parse_layers(R"({"op": "dense", "outputs": 2000000000})"), "limit");
}

TEST_CASE("a description of a map opens, but is no classifier") {
  const ModelData model = parse_layers(R"({"op": "conv", "outputs": 2, "kernel": 1})");
  CHECK_REFUSED(model.require_logits(), "Use `run`");
}

}  // namespace
}  // namespace cnn
