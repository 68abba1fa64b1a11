#include "reference/rows.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/parallel.hpp"

namespace cnn::reference {
namespace {

/// `length` channels of one pixel, from an index of the image flattened as [channel][y][x].
Row row_at(const Maps& maps, int image, std::size_t start, int length) {
  Row row(length);
  for (int at = 0; at < length; ++at) {
    row[at] = maps.values[image * maps.shape.size() + start + at * maps.shape.pixels()];
  }
  return row;
}

void put_row(Maps& maps, int image, std::size_t start, const Row& row) {
  for (std::size_t at = 0; at < row.size(); ++at) {
    maps.values[image * maps.shape.size() + start + at * maps.shape.pixels()] = row[at];
  }
}

double dot(const Row& left, const Row& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

double log_sum_exp(const Row& row) {
  const double largest = std::ranges::max(row, is_smaller);
  if (std::isinf(largest)) return largest;
  double total = 0;
  for (const double value : row) total += std::exp(value - largest);
  return largest + std::log(total);
}

/// The logarithms of a softmax. The largest goes first, or a huge one would swallow the rest.
Row log_softmax(Row row) {
  const double largest = std::ranges::max(row, is_smaller);
  for (double& value : row) value -= largest;
  const double shift = log_sum_exp(row);
  for (double& value : row) value -= shift;
  return row;
}

void standardise(std::span<double> values, const LayerNorm& norm) {
  const auto count = static_cast<double>(values.size());
  const double mean = norm.centred ? std::reduce(values.begin(), values.end()) / count : 0;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  const double divisor =
      std::max<double>(std::sqrt(variance + norm.epsilon), norm.least_deviation) +
      norm.added_deviation;
  for (double& value : values) value = (value - mean) / divisor;
}

Maps scale_channels(const Maps& maps, const Parameters& weights, const Parameters& bias) {
  return generate(maps.images, maps.shape, [&](int image, int channel, int y, int x) {
    return maps.at(image, channel, y, x) * (*weights)[channel] + (*bias)[channel];
  });
}

double reduce_row(Reduction::Kind kind, const Row& row) {
  using enum Reduction::Kind;
  switch (kind) {
    case sum:
      break;
    case mean:
      return std::reduce(row.begin(), row.end()) / static_cast<double>(row.size());
    case product:
      return std::reduce(row.begin(), row.end(), 1.0, std::multiplies{});
    case max:
      return std::ranges::max(row, is_smaller);
    case log_sum_exp:
      return reference::log_sum_exp(row);
    case length:
      return std::sqrt(dot(row, row));
    case first_max:
      return static_cast<double>(std::ranges::max_element(row, is_smaller) - row.begin());
    case last_max:
      return static_cast<double>(
          row.rend() - std::ranges::max_element(row.rbegin(), row.rend(), is_smaller) - 1);
  }
  return std::reduce(row.begin(), row.end());
}

/// The queries, keys or values of one head.
std::vector<Row> tokens_of(const Attention& attention, Inputs inputs, int input, int image,
                           int head) {
  const int count = input == 0 ? attention.queries : attention.keys;
  std::vector<Row> tokens(count);
  for (int token = 0; token < count; ++token) {
    tokens[token] =
        row_at(inputs[input], image, attention.starts.at(input).index_at(head * count + token),
               input == 2 ? attention.value_depth : attention.depth);
  }
  return tokens;
}

/// Of one query, counted as [head][token].
Row biases_of(const Attention& attention, Inputs inputs, int image, int query) {
  Row biases(attention.keys);
  if (attention.biased) {
    std::copy_n(&(*attention.bias)[std::size_t{1} * query * attention.keys], attention.keys,
                biases.begin());
  }
  for (std::size_t input = Attention::first_term; const Attention::Term& term : attention.terms) {
    const Maps& maps = inputs[input++];
    const std::size_t start = image * maps.shape.size() + term.rows.index_at(query);
    for (int key = 0; key < attention.keys; ++key)
      biases[key] +=
          term.factor * maps.values[start + term.keys.index_at(key) * maps.shape.pixels()];
  }
  return biases;
}

/// The sum of the values, weighed by the softmax of the scores.
Row attend(const Attention& attention, Row scores, const std::vector<Row>& values) {
  scores = log_softmax(std::move(scores));
  Row result(attention.value_depth);
  for (int key = 0; key < attention.keys; ++key) {
    const double weight =
        attention.clears_nan && std::isnan(scores[key]) ? 0 : std::exp(scores[key]);
    for (std::size_t at = 0; at < result.size(); ++at) result[at] += weight * values[key][at];
  }
  return result;
}

}  // namespace

bool is_smaller(double left, double right) {
  return !std::isnan(left) && (std::isnan(right) || left < right);
}

Maps map_rows(const Maps& input, const Shape& shape, const std::function<Row(Row)>& change) {
  Maps output{input.images, shape};
  for (int image = 0; image < input.images; ++image) {
    for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      put_row(output, image, pixel, change(row_at(input, image, pixel, input.shape.channels)));
    }
  }
  return output;
}

Maps along_channels(const Softmax& softmax, Inputs inputs, const Shape& shape) {
  return map_rows(inputs[0], shape, [&](Row row) {
    row = log_softmax(std::move(row));
    for (double& value : row) value = softmax.logarithm ? value : std::exp(value);
    return row;
  });
}

Maps along_channels(const Reduction& reduction, Inputs inputs, const Shape& shape) {
  return map_rows(inputs[0], shape,
                  [&](const Row& row) { return Row{reduce_row(reduction.kind, row)}; });
}

Maps along_channels(const LayerNorm& norm, Inputs inputs, const Shape& shape) {
  const Maps standard = map_rows(inputs[0], shape, [&](Row row) {
    standardise(row, norm);
    return row;
  });
  return scale_channels(standard, norm.weights, norm.bias);
}

Maps along_channels(const GroupNorm& norm, Inputs inputs, const Shape& shape) {
  Maps standard = inputs[0];
  const std::size_t length = shape.size() / norm.groups;
  for (std::size_t start = 0; start < standard.values.size(); start += length) {
    standardise(std::span(standard.values).subspan(start, length), {norm.epsilon});
  }
  return scale_channels(standard, norm.weights, norm.bias);
}

Maps along_channels(const LocalResponseNorm& norm, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    const int last = std::min(channel + norm.size / 2, shape.channels - 1);
    double squares = 0;
    for (int other = std::max(channel - (norm.size - 1) / 2, 0); other <= last; ++other) {
      squares += std::pow(inputs[0].at(image, other, y, x), 2);
    }
    return inputs[0].at(image, channel, y, x) /
           std::pow(norm.offset + norm.alpha * squares / norm.size, norm.beta);
  });
}

Maps along_channels(const MatrixProduct& /*product*/, Inputs inputs, const Shape& shape) {
  return generate(inputs[0].images, shape, [&](int image, int channel, int y, int x) {
    double sum = 0;
    for (int term = 0; term < inputs[0].shape.channels; ++term) {
      sum += inputs[0].at(image, term, y, x) * inputs[1].at(image, channel, y, term);
    }
    return sum;
  });
}

Maps along_channels(const Attention& attention, Inputs inputs, const Shape& shape) {
  Maps output{inputs[0].images, shape};
  parallel_for(std::size_t{1} * output.images * attention.heads, [&](std::size_t index) {
    const int image = static_cast<int>(index) / attention.heads;
    const int head = static_cast<int>(index) % attention.heads;
    const std::vector<Row> keys = tokens_of(attention, inputs, 1, image, head);
    const std::vector<Row> values = tokens_of(attention, inputs, 2, image, head);
    for (int query = head * attention.queries;
         const Row& asked : tokens_of(attention, inputs, 0, image, head)) {
      Row scores = biases_of(attention, inputs, image, query);
      for (int key = 0; key < attention.keys; ++key)
        scores[key] += attention.scale * dot(asked, keys[key]);
      put_row(output, image, attention.starts.back().index_at(query++),
              attend(attention, std::move(scores), values));
    }
  });
  return output;
}

}  // namespace cnn::reference
