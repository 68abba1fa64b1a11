// The process that build_ahead() starts. It is not for users.
#include <exception>

#include "device/builders.hpp"

int main() try {
  cnn::serve_as_builder();
  return 0;
} catch (const std::exception&) {
  return 3;
}
