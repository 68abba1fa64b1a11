#include <limits>
#include <nlohmann/json.hpp>

#include "cnn/answers.hpp"
#include "cnn/result_files.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

struct ResultFiles : Scratch {
  std::vector<std::string> names{"cat", "=fire truck"};
  Results results{.predictions = {{1, 0.75F}, {0, 0.5F}}, .classes = 2, .logits = {1, 2, 4, 4}};
  Dataset dataset{.files = {"a,\"b\".png", "@\xFF.png"}, .labels = {1, 1}};

  std::string saved(std::string_view name) const {
    save_predictions(*this / name, results, dataset, names);
    return read_file(*this / name);
  }

  std::vector<std::size_t> mismatches(std::string_view answers) const {
    return find_mismatches(results.predictions, read_answers(write("answer", answers), names, 2));
  }
};

TEST_CASE_FIXTURE(ResultFiles, "predictions are written in the form that the name asks for") {
  CHECK(saved("answer.txt") ==
        "Image 0000 : 1 : =fire truck\t0.750000\nImage 0001 : 0 : cat       \t0.500000\n"
        "Accuracy: 0.500000\n");
  CHECK(saved("table.CSV") ==
        "index,file,class,name,confidence,label\n"
        "0,\"a,\"\"b\"\".png\",1,'=fire truck,0.750000,1\n"
        "1,'@\xFF.png,0,cat,0.500000,1\n");
  const auto json = nlohmann::json::parse(saved("all.json"));
  CHECK(json["accuracy"] == 0.5);
  CHECK(json["predictions"][0]["name"] == "=fire truck");
  CHECK(json["predictions"][1]["confidence"] == 0.5);
}

TEST_CASE_FIXTURE(ResultFiles, "logits are written as NumPy writes them") {
  save_logits(*this / "logits.npy", results);
  CHECK(read_file(*this / "logits.npy") == npy_file("<f4", "(2, 2)", bytes_of(results.logits)));
}

TEST_CASE("predictions are not written under the name of a picture or an array") {
  CHECK_REFUSED(check_predictions_name("out/mask.PNG"), "mask.PNG: predictions are written as");
  CHECK_REFUSED(check_predictions_name("a.npy"), "not as .npy");
  CHECK_NOTHROW(check_predictions_name("a.png/answer.out"));
}

TEST_CASE_FIXTURE(ResultFiles, "expected logits are compared image by image") {
  const auto differing = [&](const std::vector<double>& logits) {
    const auto path = write("logits", npy_file("<f8", "(2, 2)", bytes_of(logits)));
    REQUIRE(holds_logits(path));
    std::vector<std::size_t> images;
    for (const LogitMismatch& mismatch : find_logit_mismatches(results, read_logits(path, 2, 2)))
      images.push_back(mismatch.image);
    return images;
  };
  const std::vector<std::size_t> second{1};
  CHECK(differing({1.01, 2, 4.03, 4}).empty());
  CHECK(differing({1, 2, 4.05, 4}) == second);
  CHECK(differing({1, 2, 4, 4.001}) == second);
  CHECK(differing({1, 2, std::numeric_limits<double>::quiet_NaN(), 4}) == second);
  CHECK_REFUSED(read_logits(*this / "logits", 2, 3), "[3 or more, 2], found float64 [2, 2]");
}

TEST_CASE_FIXTURE(ResultFiles, "both forms of answer file pass") {
  CHECK(mismatches(saved("answer.txt")).empty());
  CHECK(mismatches("\"Image 0 : 1 : =fire truck\"\t\"0.75\"\n\"Image 1: cat\"\t0.5\n").empty());
  CHECK(mismatches("Image 0000: =fire truck 0.759\r\nImage 0001: cat 0.491\r\nImage 0002: cat 1")
            .empty());
}

TEST_CASE_FIXTURE(ResultFiles, "an answer file never passes falsely") {
  const std::string first = "Image 0000 : 1 : =fire truck\t0.75\n";
  const std::vector<std::size_t> second{1};
  CHECK(mismatches(first + "Image 0001 : 1 : =fire truck\t0.5\n") == second);
  CHECK(mismatches(first + "Image 0001: =fire truck 0.5\n") == second);
  CHECK(mismatches(first + "Image 0001: cat 0.511\n") == second);
  CHECK(mismatches(first + "Image 0001: cat nan\n") == second);
  CHECK(mismatches(first + "Image 0001: cat -nan(ind)\n") == second);
  CHECK_REFUSED(mismatches(""), "expected answers for 2 images, found 0");
  CHECK_REFUSED(mismatches(first + "Accuracy: 1.0\n"), "found 1");
  CHECK_REFUSED(mismatches(first + first), "line 2: expected image 1, found image 0");
  CHECK_REFUSED(mismatches(first + "Image 0001 : 0 : cat\n"), "line 2: expected an answer");
  CHECK_REFUSED(mismatches(first + "Image 0001: dog 0.5\n"), R"("dog" is neither)");
  CHECK_REFUSED(mismatches(first + "Image 0001 : 0 : =fire truck 0.5\n"), "is not class 0");
  results.predictions[1].confidence = std::numeric_limits<float>::quiet_NaN();
  CHECK(mismatches(first + "Image 0001: cat 0.5\n") == second);
}

}  // namespace
}  // namespace cnn::test
