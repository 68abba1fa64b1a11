#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <random>

#include "io/images/dataset_files.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

Results predicting(const std::vector<int>& answers, std::size_t classes) {
  Results results{.classes = classes};
  for (const int answer : answers) results.predictions.push_back({answer});
  return results;
}

/// 40 images of the first five of six classes, and a model that gets them all right.
struct CheckedLabels : Scratch {
  std::mt19937 random{7};
  std::vector<std::string> names = numbered_classes(6);
  std::vector<int> truth = drawn(40, 5);
  DatasetOptions options{
      .images = {write("x.npy", npy_file("|u1", "(40,)", std::string(40, 'a')))}};

  std::vector<int> drawn(std::size_t count, std::size_t classes) {
    std::vector<int> labels(count);
    for (int& label : labels) label = static_cast<int>(random() % classes);
    return labels;
  }

  /// A line for each image, in which {0} is its place, {1} its label and {2} half of that.
  [[nodiscard]] static std::string lines(const std::vector<int>& labels,
                                         std::string_view line = "{1}") {
    std::string text;
    for (std::size_t at = 0; at < labels.size(); ++at)
      text += fmt::format(fmt::runtime(line), at, labels[at], labels[at] / 2) + "\n";
    return text;
  }

  [[nodiscard]] std::vector<int> shifted(int by) const {
    std::vector<int> labels = truth;
    for (int& label : labels) label = (label + by) % 6;
    return labels;
  }

  double accuracy(std::string_view labels, const std::vector<int>& answers) {
    options.labels = labels.empty() ? "" : write("labels", labels);
    const Dataset dataset = read_dataset(options, {1, 1, 1}, ClassIndex(names));
    return dataset.accuracy(predicting(answers, names.size())).value();
  }
};

TEST_CASE_FIXTURE(CheckedLabels, "labels that are numbered otherwise than the classes stop") {
  CHECK(accuracy(lines(truth), truth) == 1);
  CHECK_REFUSED(accuracy(lines(shifted(1)), truth), "0 of 40, but with 40 if they count from 1");
  CHECK_REFUSED(accuracy(lines(truth), shifted(1)), "background");
  CHECK_REFUSED(accuracy(lines(shifted(3)), truth), "another order, where their 0 is its 3");
  CHECK_REFUSED(check_class_numbers(shifted(1), predicting(truth, 6)), "count from 1");
  options.trust_labels = true;
  CHECK(accuracy(lines(shifted(1)), truth) == 0);
}

TEST_CASE_FIXTURE(CheckedLabels, "what the files state is not questioned") {
  std::vector<int> confused = truth;
  for (int& answer : confused) answer ^= answer < 2 ? 1 : 0;
  CHECK(accuracy(lines(truth), confused) == 0.5);
  CHECK(accuracy("label,pred\n" + lines(shifted(0), "{2},{1}"), truth) < 0.5);
  names = {"c0x", "c1x", "c2x", "c3x", "c4x", "c5x"};
  CHECK(accuracy(lines(truth, "c{1}x"), shifted(1)) == 0);
}

TEST_CASE_FIXTURE(CheckedLabels, "surplus labels need the predictions' support, or a count") {
  const std::string surplus = lines(truth) + lines(drawn(20, 6));
  CHECK(accuracy(surplus, truth) == 1);
  CHECK_REFUSED(accuracy("0\n" + lines(truth), truth), "is a header");
  CHECK_REFUSED(accuracy(lines(drawn(20, 6)) + lines(truth), truth), "last of the 60 labels");
  CHECK_REFUSED(accuracy(lines(drawn(20, 6)) + surplus, truth), "80 labels for 40 images");
  std::vector<int> one_more = truth;
  one_more.insert(one_more.end() - 3, 5);
  CHECK_REFUSED(accuracy(lines(one_more), truth), "lack its image");

  CHECK(read_dataset(options, {1, 1, 1}, ClassIndex(names)).labels_need_predictions());
  options.labels = write("plain", lines(truth));
  CHECK_FALSE(read_dataset(options, {1, 1, 1}, ClassIndex(names)).labels_need_predictions());

  const std::vector<int> guesses = drawn(40, 6);
  options.count = 40;
  CHECK(accuracy(surplus, guesses) < 0.4);
  options = {.images = {write("images.bin", bytes_of(std::vector(40, 0.3F)))}};
  CHECK(accuracy(bytes_of(truth) + bytes_of(drawn(20, 6)), guesses) < 0.4);
}

TEST_CASE_FIXTURE(CheckedLabels, "another column, key or width that fits stops") {
  CHECK_REFUSED(accuracy("category,species\n" + lines(truth, "{2},{1}"), truth),
                R"("species" holds them)");
  std::string index = ",label\n";
  for (int image = 0; image < 40; ++image)
    index += fmt::format("{},{}\n", 39 - image, truth[image]);
  CHECK(accuracy(index, {truth.rbegin(), truth.rend()}) == 1);
  CHECK_REFUSED(accuracy(index, truth), R"(read so: column "label", by position)");

  std::vector<int> with_zeros;
  for (const int label : truth) with_zeros.insert(with_zeros.end(), {label, 0});
  const std::string both = bytes_of(with_zeros);
  CHECK(accuracy(both, truth) == 1);
  with_zeros.resize(40);
  CHECK_REFUSED(accuracy(both, with_zeros), "int32");
}

TEST_CASE_FIXTURE(CheckedLabels, "pictures and folders that are in another order stop") {
  std::vector<std::string> files(40);
  for (int image = 0; std::string & file : files)
    file = write(fmt::format("set/{}.png", image++), "").string();
  options.images = {*this / "set"};
  std::ranges::sort(files);
  std::vector<int> as_text;
  as_text.reserve(files.size());
  for (const std::string& file : files)
    as_text.push_back(truth[std::stoi(std::filesystem::path(file).stem().string())]);
  CHECK_REFUSED(accuracy(lines(as_text), truth), "text order");

  std::vector<int> answers;
  for (int image = 0; image < 48; ++image) {
    write(fmt::format("kinds/{:c}/{}.png", 'a' + image / 8, image), "");
    answers.push_back(image / 8);
  }
  options.images = {*this / "kinds"};
  CHECK(accuracy("", answers) == 1);
  std::rotate(answers.begin(), answers.begin() + 8, answers.begin() + 16);
  CHECK_REFUSED(accuracy("", answers), "where their 0 is its 1");
  names = {"b", "a", "c", "d", "e", "f"};
  CHECK(accuracy("", answers) == 1);
}

TEST_CASE_FIXTURE(CheckedLabels, "a model that is weak, random or constant gets its accuracy") {
  int stops = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::size_t classes = std::array{2, 3, 10, 100}.at(trial % 4);
    const std::vector<int> labels =
        drawn(1 + random() % (trial % 3 == 0 ? 300 : 12), classes - trial % 2);
    std::vector<int> answers = drawn(labels.size(), trial % 5 == 0 ? 1 : classes);
    const auto tenths_right = random() % 10;
    for (std::size_t at = 0; at < labels.size(); ++at) {
      if (random() % 10 < tenths_right) answers[at] = labels[at];
    }
    try {
      check_class_numbers(labels, predicting(answers, classes));
    } catch (const InputError&) {
      ++stops;
    }
  }
  CHECK(stops == 0);
}

TEST_CASE_FIXTURE(CheckedLabels, "a mediocre model still shows a shift, beside skipped pictures") {
  const std::vector<int> labels = drawn(500, 99);
  std::vector<int> answers = drawn(500, 100);
  for (std::size_t at = 0; at < labels.size(); at += 2) answers[at] = labels[at] + 1;
  std::fill_n(answers.begin(), 50, no_class);
  CHECK_REFUSED(check_class_numbers(labels, predicting(answers, 100)), "of 450");
}

}  // namespace
}  // namespace cnn::test
