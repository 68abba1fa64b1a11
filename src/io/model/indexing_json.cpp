#include "io/model/indexing_json.hpp"

#include <array>
#include <limits>

#include "io/model/operation_json.hpp"

namespace cnn {
namespace {

// In the order of their enumerations.
constexpr std::array integral_kinds{"add",     "subtract",      "multiply", "quotient", "remainder",
                                    "modulo",  "raise",         "max",      "min",      "bits_and",
                                    "bits_or", "bits_xor",      "same",     "place",    "equal",
                                    "less",    "less_or_equal", "select",   "truncate", "to_real"};
constexpr std::array join_names{"add", "multiply", "max", "min", "replace"};
constexpr std::array span_names{"inclusive", "exclusive", "whole"};
constexpr std::array filter_names{"nearest", "linear", "cubic"};
constexpr std::array outside_names{"zeros", "border", "reflection"};
constexpr std::array unit_names{"pixels", "centres", "edges"};

bool read_checked(Fields& layer) { return layer.optional("checked", to_truth).value_or(true); }

Indexing read_indexing(Fields& layer) {
  return {read_view(layer, "start"), read_view(layer, "index"),
          layer.required("axes", list_of(to_loop)),
          layer.optional("next_index", to_int).value_or(1)};
}

Json with_indexing(Json layer, const Indexing& places) {
  write_view(layer, "start", places.start);
  write_view(layer, "index", places.indices);
  layer["axes"] = write_loops({places.axes});
  layer["next_index"] = places.next_index;
  return layer;
}

Operation read_integral(Fields& layer) {
  return Integral{layer.required("kind", to_one_of<Integral::Kind>(integral_kinds)),
                  read_checked(layer)};
}

/// Unlike a size, a value may be the least int.
int to_int32(const Json& value) {
  constexpr int least = std::numeric_limits<int>::min();
  return value == least ? least : to_int(value);
}

Operation read_integer_literal(Fields& layer) {
  return IntegerLiteral{
      layer.required("shape", to_shape),
      std::make_shared<const std::vector<int>>(layer.required("values", list_of(to_int32)))};
}

Operation read_gathering(Fields& layer) {
  return Gather{layer.required("shape", to_shape), read_indexing(layer),
                layer.optional("table", to_int).value_or(0)};
}

Operation read_scattering(Fields& layer) {
  return Scatter{layer.optional("join", to_one_of<Join>(join_names)).value_or(Join::replace),
                 read_indexing(layer),
                 read_view(layer, "update"),
                 layer.required("count", to_int),
                 read_checked(layer),
                 layer.optional("skips", to_truth).value_or(false)};
}

Operation read_top(Fields& layer) {
  TopK top{layer.required("count", to_int), layer.optional("largest", to_truth).value_or(true)};
  // JSON has no infinity.
  top.floor = layer.optional(
      "floor", [](const Json& floor) { return floor == "-inf" ? Range{}.low : to_float(floor); });
  return top;
}

Operation read_suppression(Fields& layer) {
  return Suppression{layer.required("most", to_int), layer.required("overlap", to_float),
                     layer.optional("centred", to_truth).value_or(false)};
}

Operation read_scan(Fields& layer) {
  return Scan{
      layer.optional("join", to_one_of<Join>(join_names)).value_or(Join::add),
      layer.optional("span", to_one_of<Scan::Span>(span_names)).value_or(Scan::Span::inclusive),
      read_checked(layer)};
}

Operation read_locate(Fields& /*layer*/) { return Locate{}; }

Operation read_pool_places(Fields& layer) {
  const Extent size = layer.required("kernel", to_extent);
  return PoolPlaces{read_window(layer, size, size)};
}

Operation read_sampling(Fields& layer) {
  return Sampling{layer.required("filter", to_one_of<Sampling::Filter>(filter_names)),
                  layer.required("outside", to_one_of<Sampling::Outside>(outside_names)),
                  layer.required("unit", to_one_of<Sampling::Unit>(unit_names))};
}

Operation read_region_pooling(Fields& layer) {
  return RegionPooling{layer.required("bins", to_extent),
                       layer.optional("maps", to_int).value_or(1),
                       layer.optional("samples", to_int).value_or(0),
                       layer.optional("scale", to_float).value_or(1),
                       layer.optional("half_pixel", to_truth).value_or(true),
                       layer.optional("max", to_truth).value_or(false)};
}

}  // namespace

std::span<const OperationReader> indexing_readers() {
  static constexpr std::array all{OperationReader{"integers", read_integral},
                                  OperationReader{"integer_literal", read_integer_literal},
                                  OperationReader{"gather", read_gathering},
                                  OperationReader{"scatter", read_scattering},
                                  OperationReader{"top_k", read_top},
                                  OperationReader{"suppression", read_suppression},
                                  OperationReader{"scan", read_scan},
                                  OperationReader{"locate", read_locate},
                                  OperationReader{"pool_places", read_pool_places},
                                  OperationReader{"sampling", read_sampling},
                                  OperationReader{"region_pool", read_region_pooling}};
  return all;
}

Json indexing_json(const Integral& integral) {
  return {{"op", "integers"},
          {"kind", name_of(integral_kinds, integral.kind)},
          {"checked", integral.checked}};
}

Json indexing_json(const IntegerLiteral& literal) {
  return {{"op", "integer_literal"},
          {"shape", write_shape(literal.shape)},
          {"values", *literal.values}};
}

Json indexing_json(const Gather& gather) {
  return with_indexing(
      {{"op", "gather"}, {"shape", write_shape(gather.shape)}, {"table", gather.table}},
      gather.places);
}

Json indexing_json(const Scatter& scatter) {
  Json layer{{"op", "scatter"},
             {"join", name_of(join_names, scatter.join)},
             {"count", scatter.count},
             {"checked", scatter.checked},
             {"skips", scatter.skips}};
  write_view(layer, "update", scatter.updates);
  return with_indexing(layer, scatter.places);
}

Json indexing_json(const TopK& top) {
  Json layer{{"op", "top_k"}, {"count", top.count}, {"largest", top.largest}};
  if (top.floor == Range{}.low) {
    layer["floor"] = "-inf";
  } else if (top.floor) {
    layer["floor"] = std::min(*top.floor, std::numeric_limits<float>::max());
  }
  return layer;
}

Json indexing_json(const Suppression& suppression) {
  return {{"op", "suppression"},
          {"most", suppression.most},
          {"overlap", suppression.overlap},
          {"centred", suppression.centred}};
}

Json indexing_json(const Scan& scan) {
  return {{"op", "scan"},
          {"join", name_of(join_names, scan.join)},
          {"span", name_of(span_names, scan.span)},
          {"checked", scan.checked}};
}

Json indexing_json(const Locate& /*locate*/) { return {{"op", "locate"}}; }

Json indexing_json(const PoolPlaces& pool) { return write_windowed("pool_places", pool.window); }

Json indexing_json(const Sampling& sampling) {
  return {{"op", "sampling"},
          {"filter", name_of(filter_names, sampling.filter)},
          {"outside", name_of(outside_names, sampling.outside)},
          {"unit", name_of(unit_names, sampling.unit)}};
}

Json indexing_json(const RegionPooling& pooling) {
  return {{"op", "region_pool"},    {"bins", {pooling.bins.height, pooling.bins.width}},
          {"maps", pooling.maps},   {"samples", pooling.samples},
          {"scale", pooling.scale}, {"half_pixel", pooling.half_pixel},
          {"max", pooling.max}};
}

}  // namespace cnn
