// The process that build_ahead() starts. It is not for users.
#include <exception>

#include "device/builders.hpp"

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  cnn::serve_as_builder(arguments[1]);
  return 0;
} catch (const std::exception&) {
  return 3;
}
