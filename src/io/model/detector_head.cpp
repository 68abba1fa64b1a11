#include "io/model/detector_head.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "graph/limits.hpp"
#include "graph/origin.hpp"
#include "io/file/text.hpp"
#include "io/model/metadata.hpp"

namespace cnn {
namespace {

bool mentions(std::string_view text, std::initializer_list<const char*> words) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(
      words, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

/// An output, seen as a row for each box.
struct HeadTable {
  const GraphOutput* output = nullptr;
  int rows = 0;
  int columns = 0;
  bool transposed = false;  ///< Its first axis is that of the columns.

  [[nodiscard]] HeadColumns from(int column) const {
    const HeadColumns all{output->name, 0, transposed ? 1 : columns, transposed ? rows : 1};
    return all.from(column);
  }
  [[nodiscard]] HeadTable turned() const { return {output, columns, rows, !transposed}; }
  [[nodiscard]] bool is_named(std::initializer_list<const char*> words) const {
    return mentions(output->name, words);
  }
};

std::vector<HeadTable> tables_among(const std::vector<GraphOutput>& outputs) {
  std::vector<HeadTable> tables;
  for (const GraphOutput& output : outputs) {
    Dims dims = output.dims;
    while (dims.size() > 2 && std::ranges::count(dims, 1) > 0)
      dims.erase(std::ranges::find(dims, 1));
    if (dims.size() > 2) continue;
    dims.resize(2, 1);
    // One axis after the batch is a list, as a classifier's scores are.
    const bool is_list = output.dims.size() == 2 && dims[0] == 1 && output.varying_axis != 0;
    tables.push_back({&output, dims[is_list ? 1 : 0], dims[is_list ? 0 : 1]});
  }
  return tables;
}

/// Keeps those that pass, unless none does.
void prefer(std::vector<HeadTable>& tables, const auto& passes) {
  if (std::ranges::any_of(tables, passes)) std::erase_if(tables, std::not_fn(passes));
}

std::vector<HeadTable> only(std::vector<HeadTable> tables, const auto& passes) {
  std::erase_if(tables, std::not_fn(passes));
  return tables;
}

/// The strides of a pyramid of maps that has so many cells, or none.
std::vector<int> strides_with(int cells, const Shape& input) {
  for (const int finest : {8, 4, 16}) {
    std::vector strides{finest};
    while (strides.back() < 128) {
      strides.push_back(2 * strides.back());
      if (cells_of(strides, input) == cells) return strides;
    }
  }
  return {};
}

class HeadReader {
 public:
  HeadReader(const Graph& graph, const ModelData& model, const DetectOptions& options)
      : graph_(&graph),
        notes_(model.metadata),
        has_stride_note_(model.metadata.contains("stride")),
        stated_(options.head),
        tables_(tables_among(graph.outputs)),
        names_(static_cast<int>(detector_names(model).first.size())),
        own_names_(static_cast<int>(model.classifier.configured.class_names.size())) {}

  [[nodiscard]] HeadLayout read() const {
    if (notes_.task == "obb")
      fail("the model finds turned boxes, and only upright ones are supported");
    for (const int columns : {4, 5}) {
      auto boxes = only(tables_, [&](const HeadTable& table) { return table.columns == columns; });
      prefer(boxes, [](const HeadTable& table) { return table.is_named({"box", "dets"}); });
      if (boxes.size() != 1) continue;
      if (const auto layout = beside_boxes(boxes.front())) return *layout;
    }
    const auto whole = only(tables_, [](const HeadTable& table) {
      return is_real(table.output->type) && table.columns > 1 &&
             std::max(table.rows, table.columns) > 4;
    });
    if (whole.size() != 1) refuse();
    return has_final_rows(whole.front()) ? final_rows(whole.front())
                                         : candidates(oriented(whole.front()));
  }

 private:
  [[nodiscard]] std::string outputs_in_words() const {
    std::vector<std::string> words;
    for (const GraphOutput& output : graph_->outputs) {
      if (words.size() < 8)
        words.push_back(fmt::format("{} [{}]", excerpt(output.name), fmt::join(output.dims, ", ")));
    }
    return fmt::format("{}", fmt::join(words, ", "));
  }

  [[noreturn]] void refuse() const {
    fail("the model's outputs are not those of {}: {}. Use `run` for its tensors",
         stated_ ? fmt::format("the head {}", to_string(*stated_)) : "a known detector",
         outputs_in_words());
  }

  [[noreturn]] void ask(std::string_view readings) const {
    fail(Missing::detector_head, "the model's head, {}, could be read in two ways: {}",
         outputs_in_words(), readings);
  }

  [[nodiscard]] Origin origin(const HeadTable& table, int column) const {
    return origin_of(*graph_, table.output->value, table.from(column).first);
  }

  template <class Wanted>
  [[nodiscard]] const Layer* layer_with() const {
    const auto found = std::ranges::find_if(graph_->layers, [](const Layer& layer) {
      return std::holds_alternative<Wanted>(layer.operation);
    });
    return found == graph_->layers.end() ? nullptr : &*found;
  }

  /// Of the maps whose cells the rows are, with so many anchors to a cell.
  [[nodiscard]] std::vector<int> strides(const HeadTable& table, int anchors = 1) const {
    if (table.rows % anchors != 0) return {};
    return strides_with(table.rows / anchors, graph_->inputs.front().shape);
  }

  [[nodiscard]] bool has_row_for_each_anchor(const HeadTable& table) const {
    return !strides(table).empty() || !strides(table, 3).empty();
  }

  /// Corners, unless they are the very numbers that a suppression takes as a centre and a size.
  [[nodiscard]] HeadLayout final_boxes(const HeadTable& table, int first) const {
    if (stated_.value_or(DetectorHead::final) != DetectorHead::final) refuse();
    HeadLayout layout{
        .rows = table.rows, .boxes = table.from(first), .format_is_assumed = !notes_.present};
    if (const Layer* layer = layer_with<Suppression>();
        layer != nullptr && std::get<Suppression>(layer->operation).centred) {
      const Origin width = origin_of(*graph_, layer->inputs.front(), 2);
      const Origin third = origin(table, first + 2);
      if (width.value == third.value && width.index == third.index)
        layout.format.order = BoxFormat::Order::cxcywh;
    }
    if (notes_.is_rt_detr) layout.format = {BoxFormat::Order::cxcywh, true};
    if (table.output->name.starts_with("detection_boxes"))
      layout.format = {BoxFormat::Order::yxyx, true};
    for (const HeadTable& other : tables_) {
      if (other.rows * other.columns == 1 && other.is_named({"num", "count"}))
        layout.count = other.from(0);
    }
    return layout;
  }

  /// For boxes with their scores or their classes in other outputs.
  [[nodiscard]] std::optional<HeadLayout> beside_boxes(const HeadTable& boxes) const {
    auto others = only(tables_, [&](const HeadTable& table) {
      return table.rows == boxes.rows && table.output != boxes.output;
    });
    auto labels = only(others, [](const HeadTable& table) {
      return table.columns == 1 &&
             (!is_real(table.output->type) || (table.is_named({"label", "class", "categor"}) &&
                                               !table.is_named({"score", "conf", "logit"})));
    });
    prefer(labels, [](const HeadTable& table) {
      return table.is_named({"label", "class", "categor"});
    });
    auto scores = only(others, [&](const HeadTable& table) {
      return is_real(table.output->type) &&
             std::ranges::count(labels, table.output, &HeadTable::output) == 0;
    });
    if (labels.size() == 1)
      scores = only(scores, [](const HeadTable& table) { return table.columns == 1; });
    prefer(scores, [](const HeadTable& table) {
      return table.is_named({"logit", "score", "conf"});
    });

    const bool scored = boxes.columns == 5;
    if (labels.size() > 1 || (scored ? labels.empty() : scores.size() != 1)) return std::nullopt;
    const bool is_suppressed =
        layer_with<Suppression>() != nullptr || stated_ == DetectorHead::final;
    if (labels.empty() && (scores.front().columns > 1 || !is_suppressed))
      return queries(boxes, scores.front());
    if (labels.empty() && names_ > 1) refuse();
    HeadLayout layout = final_boxes(boxes, 0);
    layout.scores = scored ? boxes.from(4) : scores.front().from(0);
    if (!labels.empty()) layout.labels = labels.front().from(0);
    return layout;
  }

  [[nodiscard]] DetectorHead head_of_queries(const HeadTable& boxes,
                                             const HeadTable& scores) const {
    if (stated_) return *stated_;
    if (origin(scores, 0).probability ||
        !(boxes.is_named({"pred_boxes"}) || origin(boxes, 2).probability))
      ask("as boxes that are still to be suppressed (yolov8), or one for each object (rt-detr)");
    // A user's list of names may or may not hold one for "no object"; a configuration's does not.
    constexpr int coco_ids_and_none = 92;
    if (own_names_ == scores.columns || scores.columns == 1) return DetectorHead::rt_detr;
    if (own_names_ + 1 == scores.columns || names_ + 1 == scores.columns) return DetectorHead::detr;
    if (layer_with<Sampling>() != nullptr) return DetectorHead::rt_detr;  // Deformable attention.
    if (scores.columns == coco_ids_and_none) return DetectorHead::detr;
    ask("with a softmax whose last class is no object (detr), or with a sigmoid for each "
        "(rt-detr)");
  }

  [[nodiscard]] HeadLayout queries(const HeadTable& boxes, const HeadTable& scores) const {
    const DetectorHead head = head_of_queries(boxes, scores);
    const bool suppresses = head == DetectorHead::yolov8;
    if (!suppresses && head != DetectorHead::detr && head != DetectorHead::rt_detr) refuse();
    return {.head = head,
            .rows = boxes.rows,
            .classes = scores.columns - (head == DetectorHead::detr ? 1 : 0),
            .boxes = boxes.from(0),
            .format = {BoxFormat::Order::cxcywh, !suppresses},
            .scores = scores.from(0),
            .logits = !suppresses && !origin(scores, 0).probability};
  }

  [[nodiscard]] bool has_final_rows(const HeadTable& table) const {
    if (stated_) return stated_ == DetectorHead::final;
    if (notes_.has_final_boxes || layer_with<Suppression>() != nullptr ||
        table.output->varying_axis >= 0)
      return true;
    if (table.columns != 6 || origin(table, 5).probability) return false;
    const bool may_be_turned = names_ > 0 && table.rows == names_ + 4;
    if (has_row_for_each_anchor(table) || may_be_turned) return false;
    if (layer_with<TopK>() != nullptr || names_ > 2) return true;
    ask("as corners, a score and a class (final), or as candidates (yolov5 or yolov8)");
  }

  [[nodiscard]] HeadLayout final_rows(const HeadTable& table) const {
    // YOLOv7 puts the image's number first, and the class before the score.
    const bool numbered = table.columns == 7 && !notes_.present;
    if (table.columns < 6 || (table.columns > 7 && !notes_.present && !stated_)) refuse();
    HeadLayout layout = final_boxes(table, numbered ? 1 : 0);
    layout.scores = table.from(numbered ? 6 : 4);
    layout.labels = table.from(5);
    return layout;
  }

  [[nodiscard]] HeadTable oriented(const HeadTable& table) const {
    auto ways = only({table, table.turned()}, [](const HeadTable& way) { return way.columns > 4; });
    prefer(ways, [&](const HeadTable& way) {
      return names_ > 0 && (way.columns == names_ + 4 || way.columns == names_ + 5);
    });
    prefer(ways, [&](const HeadTable& way) { return has_row_for_each_anchor(way); });
    prefer(ways, [](const HeadTable& way) { return way.rows >= 3 * way.columns; });
    if (ways.size() > 1 && !stated_ && !notes_.present)
      ask("with a column for each box (yolov8), or with a row (yolov5, yolox or rt-detr)");
    const bool by_columns = stated_ ? stated_ == DetectorHead::yolov8 : !notes_.is_rt_detr;
    prefer(ways, [&](const HeadTable& way) { return way.transposed == by_columns; });
    return ways.front();
  }

  /// The columns that hold scores. Those of masks or keypoints may follow them.
  [[nodiscard]] int score_columns(const HeadTable& table) const {
    if (names_ > 0 && (notes_.task == "segment" || notes_.task == "pose"))
      return std::min(names_, table.columns - 4);
    if (!origin(table, 4).probability) return table.columns - 4;
    int end = 5;
    for (; end < table.columns; ++end) {
      if (const Origin own = origin(table, end); own.learned && !own.probability) break;
    }
    if (end + 1 == table.columns)
      fail(
          "one number that is no score follows each box's scores, as the angle of a turned box "
          "does");
    return end - 4;
  }

  [[nodiscard]] DetectorHead head_of_candidates(const HeadTable& table, int scores) const {
    using enum DetectorHead;
    const Origin width = origin(table, 2);
    if (stated_) return stated_ == yolox && width.exponential ? yolox_decoded : *stated_;
    if (notes_.is_rt_detr) return rt_detr;
    const bool by_rows = !table.transposed;
    const bool by_cells = !strides(table).empty();
    if (by_rows && width.probability && !has_row_for_each_anchor(table) && names_ + 1 != scores)
      return rt_detr;
    if (names_ == scores || scores == 1 || (!by_rows && names_ + 1 != scores)) return yolov8;
    if (by_rows && by_cells && width.exponential) return yolox_decoded;
    if (by_rows && by_cells && width.learned && !width.changed) return yolox;
    const bool has_objectness = names_ > 0 || !strides(table, 3).empty();
    if (!by_rows || !has_objectness) {
      ask(fmt::format("as {} classes (yolov8), or as an object's score and {} classes (yolov5{})",
                      scores, scores - 1, by_cells ? ", yolox or yolox-decoded" : ""));
    }
    if (by_cells && !has_stride_note_)
      ask("as YOLOv5's (yolov5), or as YOLOX's (yolox or yolox-decoded), whose pictures differ");
    return yolov5;
  }

  [[nodiscard]] HeadLayout candidates(const HeadTable& table) const {
    using enum DetectorHead;
    const int scores = score_columns(table);
    const DetectorHead head = head_of_candidates(table, scores);
    const bool has_objectness = head != yolov8 && head != rt_detr;
    if (head == detr || (head == yolox && strides(table).empty())) refuse();
    return {.head = head,
            .rows = table.rows,
            .classes = scores - (has_objectness ? 1 : 0),
            .boxes = table.from(0),
            .format = {BoxFormat::Order::cxcywh, head == rt_detr},
            .scores = table.from(has_objectness ? 5 : 4),
            .objectness = has_objectness ? std::optional(table.from(4)) : std::nullopt,
            .strides = head == yolox ? strides(table) : std::vector<int>()};
  }

  const Graph* graph_;
  UltralyticsNotes notes_;
  bool has_stride_note_;  ///< YOLOv5 notes little else.
  std::optional<DetectorHead> stated_;
  std::vector<HeadTable> tables_;
  int names_;
  int own_names_;  ///< Those of its configuration.
};

}  // namespace

UltralyticsNotes::UltralyticsNotes(const Metadata& metadata) {
  const auto note = [&](const char* key) { return metadata.contains(key) ? metadata.at(key) : ""; };
  present = note("author") == "Ultralytics";
  is_rt_detr = present && mentions(note("head") + note("description"), {"rtdetr", "rt-detr"});
  has_final_boxes = note("end2end") == "True" || mentions(note("args"), {"'nms': true"});
  task = note("task");
  std::string sides = note("imgsz");
  std::ranges::replace_if(
      sides, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  if (const std::vector<std::string> words = split_words(sides); !words.empty()) {
    const auto side = [](const std::string& word) { return parse_number<int>(word).value_or(0); };
    size = {side(words.front()), side(words.back())};
  }
}

std::pair<std::vector<std::string>, std::string> detector_names(const ModelData& model) {
  if (!model.classifier.wishes.class_names.empty())
    return {model.classifier.wishes.class_names, model.classifier.wishes.source};
  if (auto names = names_in(model.metadata); !names.empty()) return {names, metadata_source};
  if (model.classifier.configured.class_names.empty()) return {};
  return {model.classifier.configured.class_names, model.classifier.configured.source};
}

HeadLayout read_head(const Graph& graph, const ModelData& model, const DetectOptions& options) {
  HeadLayout layout = HeadReader(graph, model, options).read();
  const bool is_final = layout.head == DetectorHead::final;
  if (!is_final && layout.classes < 1)
    fail("read as {}, the model's head has no classes", to_string(layout.head));
  if (!options.boxes) return layout;
  if (!layout.strides.empty())
    fail("YOLOX's boxes are decoded from their cells, so they take no format");
  if (!is_final && options.boxes->order == BoxFormat::Order::xywh)
    fail("boxes that are still to be chosen among must be two corners, or a centre and a size");
  layout.format = *options.boxes;
  layout.format_is_assumed = false;
  return layout;
}

}  // namespace cnn
