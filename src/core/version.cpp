#include "cnn/version.hpp"

namespace cnn {

std::string_view version() { return CNN_VERSION; }

}  // namespace cnn
