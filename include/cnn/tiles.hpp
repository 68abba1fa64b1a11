#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cnn/model.hpp"
#include "cnn/progress.hpp"
#include "cnn/session.hpp"
#include "cnn/tensor.hpp"
#include "cnn/window.hpp"

namespace cnn {
struct TileLayout;  // Internal, so declared ahead of what is exported.
}

#pragma GCC visibility push(default)
namespace cnn {

struct TileOptions {
  /// The most pixels a side that a tile answers for; its overlap comes on top. Tiles that are
  /// blended have this side in all, and those of a model of fixed size have the model's. With 0 a
  /// picture runs whole.
  int side = 0;
  /// Without tiles: whether a size that the model cannot take is padded, or refused.
  bool pad = true;
  std::set<std::string> only;  ///< The outputs to compute; all if it is empty.
};

/// How pictures of one size pass through a model whose outputs are maps: mirrored at the bottom and
/// the right up to a size that it takes, in overlapping tiles, and cropped back.
///
/// Tiles overlap by the network's receptive field, so that the result is the whole picture's. Where
/// no bound on that field can be shown, they are blended.
class Tiling {
 public:
  /// Only the inputs' shapes are read. The first is the picture, with any others of its height and
  /// width. Throws an InputError if it takes tiles or padding, and an output is no map.
  Tiling(const Model& model, const NamedTensors& inputs, const TileOptions& options = {});
  /// For a model of one input.
  Tiling(const Model& model, const Shape& image, const TileOptions& options = {});

  /// The model at the size of one tile.
  [[nodiscard]] const Model& model() const;
  /// What run() gives.
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const;
  [[nodiscard]] Extent picture_size() const;
  [[nodiscard]] Extent padded_size() const;
  /// With its overlap.
  [[nodiscard]] Extent tile_size() const;
  /// Down and across.
  [[nodiscard]] Extent tile_count() const;
  /// Why the tiles are blended; empty if they are not.
  [[nodiscard]] std::string cause_of_blending() const;

  /// As Session::run(), for any number of pictures of that size. The session is one of model(), or
  /// of the model that this was given. `progress` is told of each tile, before the next one starts.
  NamedTensors run(Session& session, const NamedTensors& inputs,
                   const Progress& progress = {}) const;

 private:
  std::shared_ptr<const TileLayout> layout_;
};

}  // namespace cnn
#pragma GCC visibility pop
