#include "picture_parsers.hpp"

#include <stdexcept>

#include "graph/preparation.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/images/picture_files.hpp"
#include "io/images/picture_format.hpp"
#include "io/images/pictures.hpp"
#include "io/model/preparation_json.hpp"
#include "io/model/preprocess_config.hpp"

namespace cnn::test {

void parse_picture(const std::filesystem::path& path) {
  const InputFile file(path);
  if (is_picture(file) != may_be_picture(path))
    throw std::logic_error("a picture would be passed over in a folder");
  const Extent size = size_of_picture(file);
  // A few bytes can hold a huge picture, which is slow and shows nothing more.
  if (Shape{1, size.height, size.width}.pixels() > 1 << 16) return;
  const Shape whole = load_picture(path).shape;
  if (size != Extent{whole.height, whole.width})
    throw std::logic_error("a picture is not of the size that its header states");
  const auto fit = [&](const Shape& shape, const Preparation& preparation) {
    std::vector<std::byte> pixels(shape.size());
    Pictures({path}, shape, preparation).read(0, pixels);
  };
  fit({3, 5, 6}, {Fit::crop, Extent{12, 12}});
  fit({1, 17, 20}, {.fit = Fit::letterbox, .interpolation = Interpolation::lanczos});
}

void parse_preprocess(const std::filesystem::path& path) {
  const Shape open{3, 0, 0};
  const std::string text = InputFile(path).contents(limits::json_bytes);
  const Preparation preparation = parse_preprocess_config(text, open).preparation;
  check_preparation(preparation, open);
  const Json saved = write_preparation(preparation);
  if (write_preparation(read_preparation(saved)) != saved)
    throw std::logic_error("a preparation changed on saving");
}

}  // namespace cnn::test
