#include "graph/decoding.hpp"

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "graph/limits.hpp"

namespace cnn {
namespace {

/// Ultralytics suppresses among no more than these, the likeliest.
constexpr int most_candidates = 30'000;

/// Appends the layers that make final boxes of a head. Lists lie along the channels.
class HeadDecoder {
 public:
  HeadDecoder(Graph& graph, const HeadLayout& layout)
      : graph_(&graph), layout_(&layout), rows_(layout.rows) {}

  std::vector<GraphOutput> outputs(const DetectOptions& options) {
    const DetectorHead head = layout_->head;
    // Whether a box may be found as several classes.
    const bool every_class =
        head == DetectorHead::rt_detr ||
        (options.for_map && (head == DetectorHead::yolov5 || head == DetectorHead::yolov8));
    ValueId scores = class_scores();
    std::optional<ValueId> labels;
    if (!every_class) {
      labels = as_list(add("classes", Reduction{Reduction::Kind::first_max}, {scores}));
      scores = add("best", Reduction{Reduction::Kind::max}, {scores});
    }
    if (layout_->objectness) {
      scores = add("scores", Arithmetic{Arithmetic::Kind::multiply},
                   {scores, as_maps(*layout_->objectness, 1)});
    }
    scores = as_list(scores);

    const ValueId boxes = all_boxes();
    const int most = options.max_boxes.value_or(rows_);
    const int ranked = std::min(options.iou ? std::max(most_candidates, most) : most,
                                graph_->shape_of(scores).channels);
    ValueId kept = add("rank", TopK{.count = ranked, .floor = options.min_score}, {scores});
    if (options.iou) {
      std::vector inputs{boxes, kept};
      if (labels) inputs.push_back(*labels);
      const bool centred = layout_->format.order == BoxFormat::Order::cxcywh;
      kept = add("suppress", Suppression{std::min(most, ranked), *options.iou, centred}, inputs);
    }

    const auto divided = [&](Integral::Kind kind) {
      const IntegerLiteral rows{{}, std::make_shared<const std::vector<int>>(1, rows_)};
      return add("place", Integral{kind}, {kept, add("rows", rows, {0})});
    };
    return {output("boxes", gathered(labels ? kept : divided(Integral::Kind::modulo), boxes)),
            output("scores", gathered(kept, scores)),
            output("labels", labels ? gathered(kept, *labels) : divided(Integral::Kind::quotient),
                   ValueType::int32),
            output("kept", kept, ValueType::int32)};
  }

 private:
  /// In int8, the unbounded range keeps a value in floats.
  ValueId add(std::string_view name, Operation operation, std::vector<ValueId> inputs) {
    return graph_->append({fmt::format("{}#{}", name, graph_->last()),
                           std::move(operation),
                           std::move(inputs),
                           {},
                           {},
                           Range{}});
  }

  [[nodiscard]] const GraphOutput& source_of(const HeadColumns& columns) const {
    return *std::ranges::find(graph_->outputs, columns.output, &GraphOutput::name);
  }

  ValueId taken(const HeadColumns& columns, const Shape& shape, std::vector<View::Axis> axes) {
    const ValueId source = source_of(columns).value;
    if (graph_->calibrated(source)) graph_->calibrated(source) = Range{};
    return add("columns", Rearrange{shape, View{std::move(axes), columns.first}.simplified()},
               {source});
  }

  /// A channel for each column, and a pixel for each row.
  ValueId as_maps(const HeadColumns& columns, int count) {
    int height = divide_up(rows_, limits::side);
    while (rows_ % height != 0) ++height;
    return taken(columns, {count, height, rows_ / height},
                 {{count, columns.step}, {rows_, columns.row_step}});
  }

  ValueId as_rows(const HeadColumns& columns, int count) {
    return taken(columns, {rows_, 1, count}, {{rows_, columns.row_step}, {count, columns.step}});
  }

  ValueId as_list(ValueId value) {
    const std::size_t size = graph_->shape_of(value).size();
    return add("list", Rearrange{{static_cast<int>(size), 1, 1}, View::whole(size)}, {value});
  }

  ValueId gathered(ValueId places, ValueId values) {
    return add("gather", Gather::along_channels(graph_->shape_of(places), graph_->shape_of(values)),
               {places, values});
  }

  ValueId class_scores() {
    const int classes = layout_->classes;
    if (!layout_->logits) return as_maps(layout_->scores, classes);
    if (layout_->head != DetectorHead::detr)
      return add("sigmoid", Activation{Activation::Kind::sigmoid},
                 {as_maps(layout_->scores, classes)});
    const ValueId shares = add("softmax", Softmax{}, {as_maps(layout_->scores, classes + 1)});
    Shape objects = graph_->shape_of(shares);
    objects.channels = classes;
    return add("objects", Rearrange{objects, View::whole(objects.size())}, {shares});
  }

  ValueId all_boxes() {
    if (layout_->strides.empty()) return as_rows(layout_->boxes, 4);
    // YOLOX gives a centre in cells from its own cell, and the logarithm of a size in cells.
    const Shape input = graph_->inputs.front().shape;
    std::vector<float> strides;
    std::vector<float> corners;
    for (const int stride : layout_->strides) {
      const int columns = divide_up(input.width, stride);
      for (int cell = 0; cell < cells_of({stride}, input); ++cell) {
        for (const int place : {cell % columns, cell / columns}) {
          strides.push_back(static_cast<float>(stride));
          corners.push_back(static_cast<float>(place * stride));
        }
      }
    }
    const Scale to_size{{rows_, 1, 2}, share(strides), share(std::vector(strides.size(), 0.F))};
    const ValueId centres = add("centres", Scale{to_size.shape, to_size.weights, share(corners)},
                                {as_rows(layout_->boxes, 2)});
    const ValueId cells =
        add("cells", Activation{Activation::Kind::exp}, {as_rows(layout_->boxes.from(2), 2)});
    return add("boxes", Adjoin{}, {centres, add("sizes", to_size, {cells})});
  }

  [[nodiscard]] GraphOutput output(std::string name, ValueId value,
                                   ValueType type = ValueType::float32) const {
    const Shape shape = graph_->shape_of(value);
    const std::string& obstacle = source_of(layout_->boxes).obstacle;
    return {.value = value,
            .name = std::move(name),
            .dims = {1, shape.channels, shape.width},
            .type = type,
            .obstacle = obstacle.empty() ? source_of(layout_->scores).obstacle : obstacle};
  }

  Graph* graph_;
  const HeadLayout* layout_;
  int rows_;
};

}  // namespace

int cells_of(const std::vector<int>& strides, const Shape& input) {
  int cells = 0;
  for (const int stride : strides)
    cells += divide_up(input.height, stride) * divide_up(input.width, stride);
  return cells;
}

Graph with_decoding(Graph graph, const HeadLayout& layout, const DetectOptions& options) {
  if (layout.head != DetectorHead::final) {
    graph.outputs = HeadDecoder(graph, layout).outputs(options);
    return graph.pruned();
  }
  std::erase_if(graph.outputs, [&](const GraphOutput& output) {
    const std::array<std::optional<HeadColumns>, 4> read{layout.boxes, layout.scores, layout.labels,
                                                         layout.count};
    return std::ranges::none_of(read,
                                [&](const auto& own) { return own && own->output == output.name; });
  });
  return graph.pruned();
}

HeadLayout decoded_layout(const HeadLayout& layout) {
  if (layout.head == DetectorHead::final) return layout;
  return {.classes = layout.classes,
          .boxes = {"boxes", 0, 4},
          .format = layout.format,
          .format_is_assumed = layout.format_is_assumed,
          .scores = {"scores"},
          .labels = HeadColumns{"labels"},
          .validity = HeadColumns{"kept"}};
}

}  // namespace cnn
