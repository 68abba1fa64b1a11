#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ops/base/algorithm.hpp"

namespace cnn {

/// Which members of a chain are links, which of those wait for which, and where its tensors lie. A
/// concatenation or a reshape of the chain's own results is no link: their makers write it. Nor is
/// a slice of channels.
class ChainLayout {
 public:
  using LinkSet = std::uint32_t;
  static constexpr std::size_t most_links = 32;

  struct Entry {
    Member layer;  ///< With its tensors as they lie.
    int member = 0;
    LinkSet awaited = 0;  ///< Less those that one of them waits for.
    LinkSet earlier = 0;  ///< All that are done before it starts.
  };

  explicit ChainLayout(const Task& chain);

  [[nodiscard]] const std::vector<Entry>& links() const { return links_; }
  /// In the chain's kernel, of one of the tensors that Member::sources counts.
  [[nodiscard]] std::string address_of(int tensor) const;
  [[nodiscard]] int output_of(const Entry& link) const { return inputs_ + link.member; }
  /// Of the buffer `between`.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Place {
    Tensor tensor;
    int whole = 0;  ///< The tensor that it is part of, or itself.
    int first_channel = 0;
    bool is_joined = false;
    LinkSet writers = 0;
    LinkSet users = 0;       ///< Of a whole: all that read or write any of it.
    std::size_t offset = 0;  ///< Likewise.
  };

  [[nodiscard]] bool can_be_part(int part, int of) const;
  void find_joins(const Task& chain);
  void find_slices(const Task& chain);
  void add_link(Member layer, int member);
  void share_memory();

  bool open_;
  int inputs_;
  std::vector<Place> places_;
  std::vector<Entry> links_;
  std::size_t bytes_ = 0;
};

/// The link that `layers` start with, and how many of them it runs.
std::pair<Member, std::size_t> first_link(std::span<const Member> layers);

}  // namespace cnn
