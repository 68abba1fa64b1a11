#include "bindings.hpp"
#include "cnn/dataset.hpp"
#include "cnn/metrics.hpp"
#include "tensors.hpp"

namespace cnn::python {
namespace {

using ClassArray = nb::ndarray<const int, nb::ndim<1>, nb::device::cpu>;
using LogitArray = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Results results_of(const ClassArray& predicted, std::size_t classes) {
  Results results{.predictions = std::vector<Prediction>(predicted.size()), .classes = classes};
  for (std::size_t image = 0; image < predicted.size(); ++image)
    results.predictions[image].label = predicted(image);
  return results;
}

}  // namespace

void bind_images(nb::module_& module) {
  nb::class_<ImageSource>(module, "ImageSource")
      .def_prop_ro(
          "holds_bytes",
          [](const ImageSource& images) { return images.pixel_type() == PixelType::uint8; })
      .def_prop_ro("unread", [](const ImageSource& images) {
        std::vector<std::pair<std::size_t, std::string>> unread;
        for (const UnreadImage& image : images.unread())
          unread.emplace_back(image.index, image.error);
        return unread;
      });
  module.def("images_in", [](nb::handle array) { return images_in(to_view(array)); });
  nb::class_<Dataset>(module, "Dataset")
      .def_prop_ro("images", [](const Dataset& dataset) { return dataset.images.get(); })
      .def_ro("files", &Dataset::files)
      .def_ro("labels", &Dataset::labels)
      .def_ro("warnings", &Dataset::warnings)
      .def("check_labels",
           [](const Dataset& dataset, const ClassArray& predicted, std::size_t classes) {
             dataset.check_labels(results_of(predicted, classes));
           });
  module.def("check_class_numbers",
             [](const std::vector<int>& labels, const ClassArray& predicted, std::size_t classes) {
               check_class_numbers(labels, results_of(predicted, classes));
             });
  module.def(
      "open_dataset",
      [](const Model& model, const std::vector<fs::path>& images, const fs::path& labels,
         bool labelled, bool skip_bad) {
        const DatasetOptions options{
            .images = images, .labels = labels, .labelled = labelled, .skip_bad = skip_bad};
        return open_dataset(options, model);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg() = false, WithoutGil());
  nb::class_<ClassCounts>(module, "ClassCounts")
      .def_prop_ro("precision", &ClassCounts::precision)
      .def_prop_ro("recall", &ClassCounts::recall);
  nb::class_<Metrics>(module, "Metrics")
      .def_prop_ro("accuracy", &Metrics::accuracy)
      .def_prop_ro("top_k_accuracy", &Metrics::top_k_accuracy)
      .def_ro("classes", &Metrics::classes)
      .def_ro("confusion", &Metrics::confusion);
  module.def("evaluate", [](const ClassArray& predicted, const LogitArray& logits,
                            const std::vector<int>& labels, std::size_t k) {
    Results results = results_of(predicted, logits.shape(1));
    if (k > 0) results.logits.assign(logits.data(), logits.data() + logits.size());
    return evaluate(results, labels, k);
  });
  module.def("prepare", prepare_array);
}

}  // namespace cnn::python
