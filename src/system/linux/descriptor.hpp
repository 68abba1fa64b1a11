#pragma once

#include <unistd.h>

namespace cnn::system {

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number); }

  int number;
};

}  // namespace cnn::system
