#include "support/colour_job.hpp"

namespace cnn::test {
namespace {

struct SavedResults : Scratch {
  SavedResults() {
    write("laptop.json", R"({"results": [{"device": "A", "precision": "fp32", "batch": 8,
        "images_per_second": 250, "latency_ms": 32, "flops_per_image": 5}]})");
    write("server.json", R"({"results": [{"device": "B", "precision": "fp16", "batch": 64,
        "images_per_second": 1000, "latency_ms": 64, "flops_per_image": 6}], "failures": [
        {"device": "C", "precision": "fp16", "batch": 0, "error": "it broke"}]})");
  }

  Outcome compare(const std::string& arguments) const {
    return run_program(*this, "compare " + arguments);
  }
};

TEST_CASE_FIXTURE(SavedResults, "saved results merge into one table, and merge again") {
  write("both.json", compare("laptop.json server.json --json").out);
  const Outcome outcome = compare("both.json");
  CHECK(outcome.printed("laptop: A  fp32           8       250    25.0%"));
  CHECK(outcome.printed("server: B  fp16          64      1000   100.0%"));
  CHECK(outcome.printed("No result for server: C, fp16: it broke"));
  CHECK(outcome.printed("not all for the same network"));
}

TEST_CASE_FIXTURE(SavedResults, "other files are refused by name") {
  CHECK(compare("absent.json").failed(2, "absent.json"));
  CHECK(compare("laptop.json --report laptop.json").failed(2, "would destroy the input"));
  for (const std::string& text :
       {std::string("[1]"), std::string(R"({"results": []})"), std::string(100'000, '['),
        std::string(R"({"results": [{"device": "A", "images_per_second": "fast"}]})")}) {
    write("other.json", text);
    CHECK(compare("laptop.json other.json").failed(2, "other.json: cannot read it as results"));
  }
}

}  // namespace
}  // namespace cnn::test
