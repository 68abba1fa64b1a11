#pragma once

#include <cstddef>
#include <span>

#include "core/convert.hpp"

// Copies between a tensor of any strides and dense values of another type, in one pass. `first`
// counts the tensor's values in C order. Both throw an InputError that names a value that does not
// fit.
namespace cnn {

/// Refuses what Misfit::refuse does.
void gather(const HostTensor& from, std::size_t first, ValueType to_type, std::span<std::byte> to,
            Stores stores = Stores::cached);

/// Rounds.
void scatter(ValueType from_type, std::span<const std::byte> from, const HostTensor& to,
             std::size_t first, Stores stores = Stores::cached);

}  // namespace cnn
