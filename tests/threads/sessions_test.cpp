// Small enough to run under ThreadSanitizer, which .ci/run does.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <future>
#include <utility>

#include "cnn/dataset.hpp"
#include "cnn/error.hpp"
#include "cnn/session.hpp"
#include "support/colours.hpp"

namespace cnn::test {
namespace {

/// Pictures of which number n is red, green or blue by n % 3, so that decoding has threads too.
struct PictureJob : Scratch {
  Model model = write_colour_model(*this);

  Dataset write_pictures(int count) const {
    for (int image = 0; image < count; ++image) {
      std::string pixel(3, '\0');
      pixel[image % 3] = '\xFF';
      write(fmt::format("pictures/{}.png", image), png_file({3, 1, 1}, pixel));
    }
    return open_dataset({.images = {*this / "pictures"}}, model);
  }
};

bool cycles_through_colours(const Results& results, std::size_t count) {
  std::size_t right = 0;
  for (std::size_t image = 0; image < results.predictions.size(); ++image) {
    if (std::cmp_equal(results.predictions[image].label, image % 3)) ++right;
  }
  return right == count;
}

TEST_CASE_FIXTURE(PictureJob, "sessions on several threads share a model and its images") {
  const Dataset dataset = write_pictures(100);
  std::vector<std::future<bool>> runs(4);
  for (auto& run : runs) {
    run = std::async(std::launch::async, [&] {
      Session session(model, {.batch = 16});
      return cycles_through_colours(session.classify(*dataset.images), 100) &&
             cycles_through_colours(session.classify(*dataset.images), 100);
    });
  }
  for (auto& run : runs) CHECK(run.get());
}

TEST_CASE_FIXTURE(PictureJob, "a session serves on after a job that failed midway") {
  const Dataset dataset = write_pictures(100);
  Session session(model, {.batch = 16});
  write("pictures/70.png", "spoilt");
  CHECK_THROWS_AS(session.classify(*dataset.images), InputError);
  write_pictures(100);
  CHECK(cycles_through_colours(session.classify(*dataset.images), 100));
}

}  // namespace
}  // namespace cnn::test
