#pragma once

#include <memory>
#include <string>

namespace cnn {

/// A program's source. Copies share it, since one serves many steps and every size.
class ProgramText {
 public:
  ProgramText(std::string text = {})  // NOLINT(google-explicit-constructor): it stands for one.
      : text_(std::make_shared<const std::string>(std::move(text))) {}

  [[nodiscard]] const std::string& text() const { return *text_; }
  [[nodiscard]] bool empty() const { return text_->empty(); }

  bool operator<(const ProgramText& other) const {
    return text_ != other.text_ &&
           std::pair(text().size(), std::string_view(text())) <
               std::pair(other.text().size(), std::string_view(other.text()));
  }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace cnn
