#include "cnn/detector.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <numeric>

#include "api/found_boxes.hpp"
#include "core/file_error.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "io/images/detector_pictures.hpp"
#include "io/labels/box_dataset.hpp"
#include "io/model/detector_head.hpp"

namespace cnn {
namespace {

void check_detector_inputs(const ModelData& model) {
  const GraphInput& first = model.graph.inputs.front();
  const int channels = first.shape.channels;
  if (first.dims.size() != 4 || (channels != 0 && channels != 1 && channels != 3))
    fail("the model takes [{}], which is not a batch of pictures", fmt::join(first.dims, ", "));
  for (const GraphInput& input : std::span(model.graph.inputs).subspan(1)) {
    if ((input.name == mask_input && input.dims.size() == 3) ||
        (input.name == sizes_input && input.dims == Dims{1, 2})) {
      continue;
    }
    fail("nothing says what to give the model's input '{}'. Use `run` with a tensor for each",
         input.name);
  }
}

/// The input that a picture of this size makes.
Shape input_for_picture(const ModelData& model, Extent picture) {
  const Shape own = model.image_shape();
  const Extent size = model.preparation.size_for(picture);
  return {own.channels > 0 ? own.channels : 3, own.height > 0 ? own.height : size.height,
          own.width > 0 ? own.width : size.width};
}

/// Fixes an open size if the model's files give one that holds for every picture.
Model at_trained_size(const Model& model) {
  if (!model.has_open_sizes()) return model;
  const std::optional<Sizing>& sizing = model.preparation().sizing;
  std::optional<Extent> size = UltralyticsNotes(model.metadata()).size;
  if (sizing)
    size = sizing->rule == Sizing::Rule::fixed ? std::optional(sizing->size) : std::nullopt;
  return size ? model.with_input_size(size->height, size->width) : model;
}

/// The graph that the head is read from.
Graph sample_graph(const Model& model) {
  if (!model.has_open_sizes()) return model.data().graph;
  const Shape usual = input_for_picture(model.data(), {640, 640});
  return model.with_input_size(usual.height, usual.width).data().graph;
}

bool holds_one_image(const GraphOutput& output) {
  return !output.obstacle.empty() || output.varying_axis >= 0 || output.batch_axis > 0;
}

Model with_final_boxes(const ModelData& model, const DetectorRecipe& recipe, DetectOptions stated) {
  ModelData derived = model;
  derived.preparation_for = nullptr;
  derived.classifier.obstacle.emplace("the model gives boxes");
  derived.classifier.wishes = {.output = decoded_layout(recipe.layout).boxes.output};
  if (!model.is_open()) {
    derived.graph = with_decoding(model.graph, recipe.layout, recipe.options);
    derived.graph_for = nullptr;
    return Model(std::move(derived));
  }
  stated.head = recipe.layout.head;
  derived.graph_for = [model, stated, chosen = recipe.options](const auto& dims,
                                                               const auto& inner) {
    const Graph graph = model.graph_for(dims, inner);
    return with_decoding(graph, read_head(graph, model, stated), chosen);
  };
  return Model(std::move(derived));
}

/// Pictures that pass through the session in one call.
struct PictureLot {
  Shape input;
  std::vector<std::size_t> places;
};

struct ReadLot {
  HostTensor pixels;  ///< [image][channel][y][x]
  std::vector<Placement> placements;
};

}  // namespace

struct Detector::State {
  State(const Model& given, const DetectOptions& options, SessionOptions session_options)
      : model(at_trained_size(given)), stated(options), settings(std::move(session_options)) {
    check_detector_inputs(model.data());
    ModelData data = model.data();
    const Graph sample = sample_graph(model);
    recipe = adopt_recipe(data, read_head(sample, data, options), options);
    one_at_a_time = std::ranges::any_of(
        with_decoding(sample, recipe.layout, recipe.options).outputs, holds_one_image);
    model = Model(std::move(data));
  }

  /// `images` is the most that a call will have.
  Session& session_for(std::size_t images) {
    const std::scoped_lock lock(mutex);
    if (session) return *session;
    SessionOptions own = settings;
    own.purpose = Purpose::run;
    own.expected_images = images;
    own.expected_pixels = PixelType::uint8;
    own.progress = [progress = settings.progress](std::string_view stage, auto... counts) {
      if (progress && stage != "Running") progress(stage, counts...);
    };
    session = std::make_unique<Session>(with_final_boxes(model.data(), recipe, stated), own);
    return *session;
  }

  /// Enough to keep a device busy, and few enough that it does not wait long for the first.
  [[nodiscard]] std::size_t lot_size(const Shape& input) const {
    if (one_at_a_time) return 1;
    constexpr std::size_t most_bytes = 24 << 20;
    return settings.batch > 0 ? settings.batch
                              : std::clamp<std::size_t>(most_bytes / input.size(), 1, 16);
  }

  /// Runs `work`, and notes its error if the picture may be skipped.
  void unless_bad(DetectedPicture& picture, const auto& work) const try {
    work();
  } catch (const InputError& error) {
    // What the caller has left unsaid is no fault of the picture's.
    if (!stated.skip_bad || picture.file.empty() || error.missing() != Missing::nothing) throw;
    picture.error = error.what();
  }

  /// Pictures that make inputs of one size go together, so that each size is planned once.
  std::vector<PictureLot> lots_of(const DetectorPictures& pictures, Detections& all) const {
    if (model.has_open_sizes()) {
      parallel_for(pictures.count(), [&](std::size_t place) {
        unless_bad(all.pictures[place], [&] { all.pictures[place].size = pictures.size(place); });
      });
    }
    std::map<std::pair<int, int>, std::vector<PictureLot>> by_size;
    for (std::size_t place = 0; place < pictures.count(); ++place) {
      if (!all.pictures[place].error.empty()) continue;
      const Shape input = input_for_picture(model.data(), all.pictures[place].size);
      std::vector<PictureLot>& own = by_size[{input.height, input.width}];
      if (own.empty() || own.back().places.size() == lot_size(input)) own.push_back({input});
      own.back().places.push_back(place);
    }
    std::vector<PictureLot> lots;
    for (const auto& [size, own] : by_size) lots.insert(lots.end(), own.begin(), own.end());
    return lots;
  }

  ReadLot read(const DetectorPictures& pictures, const PictureLot& lot, Detections& all) const {
    const ModelData& data = model.data();
    const Shape& input = lot.input;
    const int images = static_cast<int>(lot.places.size());
    ReadLot done{
        session->empty({images, input.channels, input.height, input.width}, ValueType::uint8),
        std::vector<Placement>(images)};
    // A session reorders only the bytes that it normalises.
    const bool swaps = data.preparation.bgr && !is_real(data.graph.inputs.front().type);
    parallel_for(images, [&](std::size_t image) {
      const auto planes =
          done.pixels.writable_values<std::uint8_t>().subspan(image * input.size(), input.size());
      DetectedPicture& picture = all.pictures[lot.places[image]];
      unless_bad(picture, [&] {
        const auto [size, placement] =
            pictures.fit(lot.places[image], input, recipe.preparation, recipe.manner, planes);
        picture.size = size;
        done.placements[image] = placement;
      });
      if (!picture.error.empty()) std::ranges::fill(planes, 0);
      if (swaps)
        std::ranges::swap_ranges(planes.first(input.pixels()), planes.last(input.pixels()));
    });
    return done;
  }

  /// No picture is padded, and the input's own size makes boxes in its pixels.
  [[nodiscard]] NamedTensors inputs_for(const HostTensor& pixels, const Shape& size) const {
    const std::vector<GraphInput>& ports = model.data().graph.inputs;
    NamedTensors inputs{
        {ports[0].name, ports[0].channels_last ? pixels.transposed({0, 2, 3, 1}) : pixels}};
    for (const GraphInput& port : std::span(ports).subspan(1)) {
      Dims dims = port.dims;
      if (port.batched) dims[0] = pixels.shape[0];
      std::vector<std::int64_t> values;
      if (port.name == mask_input) {
        dims = {dims[0], dims[1] > 0 ? dims[1] : size.height, dims[2] > 0 ? dims[2] : size.width};
        values.assign(std::size_t{1} * dims[0] * dims[1] * dims[2], 1);
      } else {
        for (int image = 0; image < dims[0]; ++image)
          values.insert(values.end(), {size.width, size.height});
      }
      inputs.emplace(port.name, HostTensor(dims, std::move(values)).as(port.type));
    }
    return inputs;
  }

  Detections detect(const DetectorPictures& pictures) {
    Detections all{.class_names = recipe.classes.names, .shown_score = recipe.shown_score};
    for (std::size_t place = 0; place < pictures.count(); ++place)
      all.pictures.push_back({pictures.file(place)});
    const std::vector<PictureLot> lots = lots_of(pictures, all);
    if (lots.empty()) return all;
    const Stopwatch setup;
    Session& running = session_for(model.has_open_sizes() ? 0 : lots.front().places.size());
    all.setup_seconds = setup.seconds();

    const Stopwatch elapsed;
    const auto start_reading = [&](std::size_t lot, std::launch how) {
      return std::async(how, [&, lot] { return read(pictures, lots[lot], all); });
    };
    std::future<ReadLot> next = start_reading(0, std::launch::deferred);
    std::size_t done = 0;
    for (std::size_t lot = 0; lot < lots.size(); ++lot) {
      const auto& [input, places] = lots[lot];
      const ReadLot present = next.get();
      if (lot + 1 < lots.size()) next = start_reading(lot + 1, std::launch::async);
      const FoundBoxes boxes(running.run(inputs_for(present.pixels, input)), places.size(),
                             {input.height, input.width}, recipe);
      for (std::size_t image = 0; image < places.size(); ++image) {
        DetectedPicture& picture = all.pictures[places[image]];
        if (!picture.error.empty()) continue;
        picture.found = within(pictures.name(places[image]), [&] {
          return boxes.in_picture(image, picture.size, present.placements[image]);
        });
      }
      done += places.size();
      if (settings.progress)
        settings.progress("Detecting", lot + 1 == lots.size() ? pictures.count() : done,
                          pictures.count());
    }
    images_in_last_run = lots.back().places.size();
    all.seconds = elapsed.seconds();
    return all;
  }

  Model model;
  DetectOptions stated;
  SessionOptions settings;
  DetectorRecipe recipe;
  bool one_at_a_time = false;
  std::atomic<std::size_t> images_in_last_run = 0;
  std::mutex mutex;
  std::unique_ptr<Session> session;
};

bool is_detector(const Model& model) try {
  if (model.has_open_sizes() || model.is_classifier()) return false;
  check_detector_inputs(model.data());
  read_head(model.data().graph, model.data(), {});
  return true;
} catch (const InputError&) {
  return false;
}

Detector::Detector(const Model& model, const DetectOptions& options, const SessionOptions& session)
    : state_(std::make_unique<State>(model, options, session)) {}

Detector::Detector(Detector&&) noexcept = default;
Detector& Detector::operator=(Detector&&) noexcept = default;
Detector::~Detector() = default;

Detections Detector::detect(const std::vector<std::filesystem::path>& pictures) {
  return state_->detect(DetectorPictures(pictures_among(pictures)));
}

Detections Detector::detect(std::span<const HostTensor> pictures) {
  return state_->detect(DetectorPictures(pictures));
}

const Model& Detector::model() const { return state_->model; }

const DetectorClasses& Detector::classes() const { return state_->recipe.classes; }

const DetectOptions& Detector::stated_options() const { return state_->stated; }

const DetectOptions& Detector::options() const { return state_->recipe.options; }

const Session& Detector::session() const { return state_->session_for(0); }

std::size_t Detector::images_in_last_run() const { return state_->images_in_last_run; }

}  // namespace cnn
