#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "cnn/answers.hpp"
#include "cnn/metrics.hpp"
#include "cnn/output_file.hpp"
#include "cnn/result_files.hpp"
#include "cnn/tensor_files.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"
#include "support/system.hpp"

namespace cnn::test {
namespace {

struct ResultFiles : Scratch {
  std::vector<std::string> names{"cat", "=fire truck"};
  Results results{.predictions = {{1, 0.75F}, {0, 0.5F}}, .classes = 2, .logits = {1, 2, 4, 4}};
  // No name on Windows has a byte that is not UTF-8.
  std::string odd_name_shown = on_windows ? "@é.png" : "@\\xFF.png";
  Dataset dataset{.files = {"a,\"b\".png", on_windows ? "@é.png" : "@\xFF.png"}, .labels = {1, 1}};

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
        "1,'" +
            odd_name_shown + ",0,cat,0.500000,1\n");
  const auto json = nlohmann::json::parse(saved("all.json"));
  CHECK(json["accuracy"] == 0.5);
  CHECK(json["predictions"][0]["name"] == "=fire truck");
  CHECK(json["predictions"][1]["file"] == odd_name_shown);
  CHECK(json["predictions"][1]["confidence"] == 0.5);
}

TEST_CASE_FIXTURE(ResultFiles, "a picture that was not read has no class in any form") {
  results.predictions[1] = {no_class, std::numeric_limits<float>::quiet_NaN()};
  dataset.files[1] = "bad.png";
  CHECK(saved("a.txt").ends_with("Image 0001 : -1 : unreadable\tnan\nAccuracy: 0.500000\n"));
  CHECK(mismatches(saved("a.txt")) == std::vector<std::size_t>{1});
  CHECK(saved("a.csv").ends_with("\n1,bad.png,,,,1\n"));
  CHECK(nlohmann::json::parse(saved("a.json"))["predictions"][1]["class"].is_null());
  const Metrics metrics = evaluate(results, dataset.labels, 2);
  CHECK(metrics.unread == 1);
  CHECK(metrics.top_k_accuracy() == 0.5);
  CHECK(metrics.classes[1].recall() == 0.5);
  CHECK(top_classes(results, 1, 2).empty());
}

TEST_CASE_FIXTURE(ResultFiles, "only an earlier result of the same kind is replaced unasked") {
  using enum OutputKind;
  std::map<std::string, std::set<OutputKind>> replaced_by;
  for (const char* name : {"a.txt", "a.csv", "a.json"}) {
    saved(name);
    replaced_by[name] = {predictions};
  }
  save_logits(*this / "logits", results);
  replaced_by["logits"] = {logits, tensor};
  save_tensor(*this / "map", {{1, 1, 1}, {1}});
  replaced_by["map"] = {tensor};
  save_picture(*this / "drawn", {{1, 1, 1}, {7}});
  replaced_by["drawn"] = {picture};
  save_kernel_source(*this / "step", "kernel void step() {}");
  replaced_by["step"] = {kernel_source};
  for (const std::string& users :
       {npy_file("<f4", "(2, 2)", bytes_of(results.logits)), png_file({1, 1, 1}, "a"),
        bytes_of(results.logits), "// Mine\n" + read_file(*this / "step"),
        saved("a.txt") + "My notes\n", std::string("file,label\na.png,1\n"),
        std::string(R"({"accuracy":1})"), std::string("<!doctype html>\n")}) {
    replaced_by[write("own" + std::to_string(replaced_by.size()), users).filename().string()] = {};
  }

  for (const auto& entry : replaced_by) {
    CAPTURE(entry.first);
    for (const OutputKind kind :
         {data, predictions, logits, tensor, picture, report, trace, tuning, kernel_source}) {
      const std::vector outputs{PlannedOutput{*this / entry.first, kind}};
      if (entry.second.contains(kind)) {
        CHECK_NOTHROW(check_outputs(outputs, {}, false));
      } else {
        CHECK_REFUSED(check_outputs(outputs, {}, false), "already exists");
      }
      CHECK_NOTHROW(check_outputs(outputs, {}, true));
      CHECK_REFUSED(check_outputs(outputs, std::vector{outputs[0].path}, true), "would destroy");
    }
  }
  CHECK_NOTHROW(check_outputs(std::vector{PlannedOutput{write("empty", "")}}, {}, false));
}

TEST_CASE_FIXTURE(ResultFiles, "logits are written as NumPy writes them, but for a space") {
  save_logits(*this / "logits.npy", results);
  std::string numpys = npy_file("<f4", "(2, 2)", bytes_of(results.logits));
  CHECK(read_file(*this / "logits.npy") == numpys.replace(numpys.find("} "), 2, " }"));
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
  results.logits[0] = -1e9;
  CHECK(differing({-1e9, 2.1, 4, 4}).empty());
  CHECK(differing({-1e9, 3, 4, 4}) == std::vector<std::size_t>{0});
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
