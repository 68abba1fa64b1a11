#pragma once

#include <span>

#include "io/model/operation_fields.hpp"

// The operations of graph/indexing.hpp in a description.
namespace cnn {

std::span<const OperationReader> indexing_readers();

Json indexing_json(const Integral& integral);
Json indexing_json(const IntegerLiteral& literal);
Json indexing_json(const Gather& gather);
Json indexing_json(const Scatter& scatter);
Json indexing_json(const TopK& top);
Json indexing_json(const Suppression& suppression);
Json indexing_json(const Scan& scan);
Json indexing_json(const Locate& locate);
Json indexing_json(const PoolPlaces& pool);
Json indexing_json(const Sampling& sampling);
Json indexing_json(const RegionPooling& pooling);

}  // namespace cnn
