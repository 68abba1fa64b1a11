#pragma once

#include <doctest/doctest.h>

#include "support/colours.hpp"
#include "support/program.hpp"

namespace cnn::test {

/// A folder with the colour model, and 31 labelled images in batch.bin.
struct ColourJob : Scratch {
  ColourJob() {
    write_colour_model(*this);
    write("batch.bin", colour_records(31));
  }

  Outcome run(const std::string& arguments, std::string_view environment = {}) const {
    return run_program(*this, arguments + " --weights colours.safetensors", environment);
  }
};

}  // namespace cnn::test
