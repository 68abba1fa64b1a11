#pragma once

#include <span>
#include <vector>

#include "ops/conv/cpu/links.hpp"

namespace cnn {

/// Whether the last of `layers` is a concatenation or a reshape that the makers of its inputs,
/// which are among them, can write in its place.
bool is_written_by_makers(std::span<const Member> layers);

/// Where the outputs of a group's members lie.
struct InnerTensors {
  enum class Home {
    shared,  ///< A place there serves again once its tensor has been read.
    ring,    ///< In each core's own memory, for the rows that pass through a block.
    output,
  };

  struct Place {
    Tensor tensor;
    Home home = Home::shared;
    std::size_t offset = 0;  ///< In bytes.
    bool is_joined = false;  ///< As is_written_by_makers().
  };

  InnerTensors(const Task& group, std::span<const LinkStage> stages);

  std::vector<Place> places;
  std::size_t shared_bytes = 0;
  std::size_t ring_bytes = 0;

 private:
  void place_rings(const Task& group, std::span<const LinkStage> stages);
  /// Returns the member whose output each member's is a part of, or that member itself.
  std::vector<std::size_t> find_joins(const Task& group);
  void share_memory(const Task& group, std::span<const LinkStage> stages,
                    std::span<const std::size_t> wholes);
};

}  // namespace cnn
