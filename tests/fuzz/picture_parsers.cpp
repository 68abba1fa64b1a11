#include "picture_parsers.hpp"

#include "graph/preparation.hpp"
#include "io/file/input_file.hpp"
#include "io/file/limits.hpp"
#include "io/images/pictures.hpp"
#include "io/model/preprocess_config.hpp"

namespace cnn::test {

void parse_picture(const std::filesystem::path& path) {
  const Shape shape{3, 5, 6};
  std::vector<std::byte> pixels(shape.size());
  Pictures({path}, shape, {Fit::crop, Extent{12, 12}}).read(0, pixels);
}

void parse_preprocess(const std::filesystem::path& path) {
  const Shape open{3, 0, 0};
  const std::string text = InputFile(path).contents(limits::json_bytes);
  check_preparation(parse_preprocess_config(text, open).preparation, open);
}

}  // namespace cnn::test
