#pragma once

#include "reference/rows.hpp"

// The layers that find or follow places in a tensor. They give NaN where a run would stop.
namespace cnn::reference {

Maps by_places(const Gather& gather, Inputs inputs, const Shape& shape);
Maps by_places(const Scatter& scatter, Inputs inputs, const Shape& shape);
Maps by_places(const TopK& top, Inputs inputs, const Shape& shape);
Maps by_places(const Suppression& suppression, Inputs inputs, const Shape& shape);
Maps by_places(const Scan& scan, Inputs inputs, const Shape& shape);
Maps by_places(const Locate& locate, Inputs inputs, const Shape& shape);
Maps by_places(const Sampling& sampling, Inputs inputs, const Shape& shape);
Maps by_places(const RegionPooling& pooling, Inputs inputs, const Shape& shape);

}  // namespace cnn::reference
