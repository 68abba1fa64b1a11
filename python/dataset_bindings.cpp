#include "array_images.hpp"
#include "bindings.hpp"
#include "cnn/dataset.hpp"
#include "tensors.hpp"

namespace cnn::python {

void bind_images(nb::module_& module) {
  nb::class_<ImageSource>(module, "ImageSource")
      .def_prop_ro("holds_bytes", [](const ImageSource& images) {
        return images.pixel_type() == PixelType::uint8;
      });
  nb::class_<ArrayImages, ImageSource>(module, "ArrayImages").def(nb::init<ImageArray>());
  nb::class_<Dataset>(module, "Dataset")
      .def_prop_ro("images", [](const Dataset& dataset) { return dataset.images.get(); })
      .def_ro("files", &Dataset::files)
      .def_ro("labels", &Dataset::labels)
      .def_ro("warnings", &Dataset::warnings);
  module.def(
      "open_dataset",
      [](const Model& model, const std::vector<fs::path>& images, const fs::path& labels,
         bool labelled) {
        const DatasetOptions options{.images = images, .labels = labels, .labelled = labelled};
        return open_dataset(options, sized_for_images(options, model));
      },
      WithoutGil());
  module.def("prepare", prepare_array);
}

}  // namespace cnn::python
