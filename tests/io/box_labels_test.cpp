// tests/onnx_import/test_map.py compares the figures with pycocotools'.

#include "cnn/box_labels.hpp"

#include <cmath>

#include "cnn/box_metrics.hpp"
#include "cnn/detection_files.hpp"
#include "io/images/picture_fit.hpp"
#include "io/labels/yolo_labels.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

const DetectorClasses pet_classes{3, {"cat", "hot dog", "sofa"}};

/// A folder of pictures that are 40 wide and 20 high.
struct BoxSet : Scratch {
  explicit BoxSet(std::initializer_list<const char*> names) {
    for (const char* name : names) write(name, png_file({1, 20, 40}, std::string(800, 'x')));
  }

  BoxDataset open(std::string_view images, std::string_view labels,
                  const DetectorClasses& classes = pet_classes) const {
    return open_box_dataset({.images = {*this / images}, .labels = *this / labels}, classes);
  }

  /// The model's class for each category of a COCO file, of which the last has a box.
  std::vector<int> classes_for(const std::vector<std::pair<int, std::string>>& categories,
                               const DetectorClasses& classes) const {
    std::string listed;
    for (const auto& [id, name] : categories)
      listed += (listed.empty() ? R"({"id":)" : R"(,{"id":)") + std::to_string(id) +
                R"(,"name":")" + name + "\"}";
    write("set.json", R"({"images":[{"id":1,"file_name":"a.png"}],"categories":[)" + listed +
                          R"(],"annotations":[{"image_id":1,"bbox":[0,0,1,1],"category_id":)" +
                          std::to_string(categories.back().first) + "}]}");
    const BoxLabels labels = open("a.png", "set.json", classes).labels.value();
    std::vector<int> found;
    found.reserve(labels.categories.size());
    for (const BoxCategory& category : labels.categories) found.push_back(category.label);
    return found;
  }
};

std::vector<std::int64_t> sides_of_box(const Box& box) {
  return {std::lround(box.left), std::lround(box.top), std::lround(box.right),
          std::lround(box.bottom)};
}

TEST_CASE("COCO's labels are read as converters and labelling tools write them") {
  const BoxSet set{"photos/day/1.png", "photos/night/1.png", "photos/Caf\xC3\xA9.png"};
  set.write("set.json",
            "\xEF\xBB\xBF"
            R"({"info": {"year": [2017]}, "annotations": [
      {"image_id": "7", "category_id": 5.0, "bbox": ["1", 2, 3, 4.0], "segmentation": [[1, 2]]},
      {"image_id": "n", "category_id": 2, "bbox": [0, 0, 9, 9], "iscrowd": true, "area": 5,
       "segmentation": {"counts": [1, 2], "bbox": [7]}},
      {"image_id": 99, "category_id": 2, "bbox": [0, 0, 1, 1]}],
    "images": [{"id": "n", "file_name": "C:\\set\\night\\1.png", "width": 40, "height": 20},
               {"id": 7, "file_name": "./day/1.png"},
               {"id": 3, "coco_url": "http://host/val/CAFE\u0301.PNG"},
               {"id": 4, "file_name": "elsewhere.png"}],
    "categories": [{"id": 5, "name": "Hot_Dog"}, {"id": 2, "name": "couch"}]})");
  const BoxLabels labels = set.open("photos", "set.json").labels.value();
  REQUIRE(labels.pictures.size() == 3);
  CHECK((labels.pictures[0].id == ImageId(3)));
  CHECK((labels.pictures[2].id == ImageId("n")));
  CHECK(labels.pictures[0].boxes.empty());
  const LabelledBox plain = labels.pictures[1].boxes.at(0);
  CHECK(sides_of_box(plain.box) == std::vector<std::int64_t>{1, 2, 4, 6});
  CHECK(plain.area == 12);
  CHECK(labels.categories[plain.category].label == 1);
  const LabelledBox crowd = labels.pictures[2].boxes.at(0);
  CHECK(crowd.crowd);
  CHECK(crowd.area == 5);
  CHECK(labels.categories[crowd.category].label == 2);
  CHECK_SAYS(labels.matched, "3 of its 4 images");
}

TEST_CASE("COCO's labels that do not fit the pictures are refused") {
  const BoxSet set{"p/a.png", "p/b.png", "q/x/a.png", "q/y/a.png"};
  const auto open = [&](const std::string& images, const std::string& rest = "",
                        const char* folder = "p") {
    set.write("set.json", R"({"images":[)" + images + "]" + rest + "}");
    return set.open(folder, "set.json");
  };
  const std::string a = R"({"id":1,"file_name":"a.png"})";
  CHECK(open(a).pictures.size() == 1);
  CHECK_SAYS(open(a).labels.value().matched, "without 1 pictures that it does not list");
  CHECK_REFUSED(open(a + R"(,{"id":2,"file_name":"b.jpg"})"),
                "\"b.jpg\" is not among the pictures");
  CHECK_REFUSED(open(a + R"(,{"id":1,"file_name":"b.png"})"), "two images have the id");
  CHECK_REFUSED(open(a + R"(,{"id":2,"file_name":"a.png"})"), "could be");
  CHECK_REFUSED(open(a, "", "q"), "could be");
  CHECK_REFUSED(open(R"({"id":1,"file_name":"a.png","width":20,"height":40})"), "EXIF");
  CHECK_REFUSED(open(R"({"id":1,"file_name":"a.png","width":80,"height":40})"),
                "labelled at 80 by 40");
  const auto annotated = [&](const std::string& rest) {
    return open(
        a, R"(,"categories":[{"id":1,"name":"cat"}],"annotations":[{"image_id":)" + rest + "}]");
  };
  CHECK_REFUSED(annotated(R"(1,"category_id":0,"bbox":[0,0,1,1])"), "category_id 0");
  CHECK_REFUSED(annotated(R"(2,"category_id":1,"bbox":[0,0,1,1])"), "no annotation's image_id");
  CHECK_REFUSED(annotated(R"(1,"category_id":1,"bbox":[0,0,-1,1])"), "annotations[0]: bbox");
  CHECK_REFUSED(annotated(R"(1,"category_id":1,"bbox":[0,0,1,1,1,1])"), "annotations[0]: bbox");
  CHECK_REFUSED(annotated(R"(1,"category_id":1,"bbox":[0,0,NaN,1])"), "not valid");
  set.write("results.json", R"([{"image_id":1}])");
  CHECK_REFUSED(set.open("p", "results.json"), "as results are");
}

TEST_CASE("categories find their classes by name, or else by the one numbering that fits") {
  const BoxSet set{"a.png"};
  using Classes = std::vector<int>;
  CHECK(set.classes_for({{0, "cat"}, {1, "van"}, {2, "cat"}}, pet_classes) == Classes{-1, -1, 0});
  CHECK_REFUSED(set.classes_for({{1, "Katze"}, {2, "Hund"}}, pet_classes),
                "none of its categories");
  CHECK(set.classes_for({{3, "a"}, {7, "b"}}, {2}) == Classes{0, 1});
  CHECK(set.classes_for({{3, "a"}, {7, "b"}}, {2, {"LABEL_0", "LABEL_1"}}) == Classes{0, 1});
  CHECK(set.classes_for({{1, "1"}, {2, "0"}}, {2, {"0", "1"}}) == Classes{1, 0});
  CHECK(set.classes_for({{0, "all"}, {1, "a"}, {2, "b"}}, {2}) == Classes{-1, 0, 1});
  const std::vector<std::pair<int, std::string>> of_coco{
      {1, "person"}, {13, "stop sign"}, {90, "toothbrush"}};
  CHECK(set.classes_for(of_coco, {80}) == Classes{0, 11, 79});
  CHECK(set.classes_for(of_coco, {90}) == Classes{0, 12, 89});
  CHECK(set.classes_for(of_coco, {91}) == Classes{1, 13, 90});
  CHECK_REFUSED(set.classes_for({{1, "a"}, {2, "b"}}, {5}), "nothing says which");
}

TEST_CASE("a YOLO line is a box however it is written") {
  const Scratch scratch;
  const auto read = [&](std::string_view text) {
    return read_yolo_boxes(InputFile(scratch.write("a.txt", text)), false);
  };
  for (const char* text :
       {"2 0.5 0.25 0.2 0.1", "\uFEFF2.0\t.5  .25 2e-1 0.1 \r\n\r\n", "2,0.5,0.25,0.2,0.1",
        "2, 0.5, 0.25, 0.2, 0.1", "2 0,5 0,25 0,2 0,1", "2 0.5 0.25 0.2 0.1 0.93",
        "2 0.4 0.2 0.6 0.2 0.5 0.3", "2 0.5 0.25 0.2 0.1 0.9 0.9 2 0 0 0",
        "2 0.5 0.25 0.2 0.1\n2 0.5 0.25 0.2 0.1\n"}) {
    INFO(text);
    const std::vector<LabelledBox> boxes = read(text);
    REQUIRE(boxes.size() == 1);
    const auto [left, top, right, bottom] = boxes[0].box;
    CHECK(boxes[0].category == 2);
    CHECK(sides_of_box({100 * left, 100 * top, 100 * right, 100 * bottom}) ==
          std::vector<std::int64_t>{40, 20, 60, 30});
  }
  CHECK_REFUSED(read("\n0 120 80 30 30"), "a.txt: line 2: expected shares");
  CHECK_REFUSED(read("cat 0.5 0.5 0.1 0.1"), "\"cat\"");
  CHECK_REFUSED(read("0.5 0.5 0.1 0.1"), "a class's number");
  CHECK_REFUSED(read("0 0.5 nan 0.1 0.1"), "\"nan\"");
  CHECK_REFUSED(read("0 0.5 0.5 0.1"), "found 4 numbers");
}

TEST_CASE("a data set's YAML file names its classes in any of the usual ways") {
  const Scratch scratch;
  const auto names = [&](std::string_view text) {
    return read_yolo_classes(scratch.write("data.yaml", text)).names;
  };
  for (const char* text :
       {"nc: 3\nnames: ['cat', \"hot, dog\", 'it''s'] # three\nval: x",
        "names: [cat,\r\n  'hot, dog',\r\n  it's\r\n]\r\n",
        "names:\n- cat\n# none\n- hot, dog\n- it's\nnc: 3",
        "names:\n  1: hot, dog # food\n  0: cat\n  '2': \"it's\"\nrun: |\n  names: 1",
        "names: {0: cat, 1: 'hot, dog', 2: it's}",
        R"({"val": [a, {names: [b]}], "names": ["c\x61t", "hot, dog", "it\u0027s"]})",
        "---\n  names: &all\n  - !!str cat\n  - >-\n    hot,\n    dog\n  - it's\n"}) {
    INFO(text);
    CHECK(names(text) == std::vector<std::string>{"cat", "hot, dog", "it's"});
  }
  CHECK_REFUSED(names("names:\n  1: cat"), "lack the number 0");
  CHECK_REFUSED(names("names: coco.names"), "neither a list nor");
  CHECK(names("names: ['a #1']") == std::vector<std::string>{"a #1"});
  CHECK(names("nc: 3").empty());
  CHECK_REFUSED(names("names: {0: cat, 0: dog}"), "two of its names have the number 0");
  CHECK_REFUSED(names("names: [[cat]]"), "neither a list nor");
  CHECK_REFUSED(names("nc: 1\nnames:\n\t- cat"), "line 3: it is not YAML");
  CHECK_REFUSED(names("- cat"), "expected a dictionary");
  CHECK_REFUSED(names("val: " + std::string(1000, '[')), "nested more than");
}

TEST_CASE("YOLO's text files are found in each usual layout, and never in another split") {
  const BoxSet set{"images/val/1.png", "images/val/2.png", "flat/1.png"};
  set.write("labels/val/1.txt", "1 0.5 0.5 0.5 0.5");
  set.write("labels/train/2.txt", "0 0.5 0.5 1 1");
  for (const char* place : {".", "labels", "labels/val", "labels/val/"}) {
    const BoxLabels labels = set.open("images/val", place).labels.value();
    CHECK(sides_of_box(labels.pictures[0].boxes.at(0).box) ==
          std::vector<std::int64_t>{10, 5, 30, 15});
    CHECK(labels.pictures[1].boxes.empty());
    CHECK((labels.pictures[1].id == ImageId(2)));
    CHECK(labels.categories[1].name == "hot dog");
  }
  CHECK_REFUSED(set.open("flat", "flat"), "found no labels");
  set.write("flat/1.TXT", "3 0.5 0.5 1 1");
  CHECK_REFUSED(set.open("flat", "flat"), "the model's are 0 to 2");

  set.write("data.yaml", "names: [sofa, cat]");
  for (const char* place : {"data.yaml", "labels/val"})
    CHECK(set.open("images/val", place).labels.value().categories.at(1).label == 0);
  CHECK_REFUSED(set.open("flat", "flat"), "names only 0 to 1");
}

TEST_CASE("labels that are numbered otherwise than the model's classes stop the run") {
  const auto check = [](int shift, bool by_name, int pictures, bool trusted = false) {
    BoxLabels labels{.categories = {{0, "a", 0, by_name}, {1, "b", 1, by_name}},
                     .trusted = trusted};
    Detections all;
    for (int picture = 0; picture < pictures; ++picture) {
      labels.pictures.push_back({picture, {{{0, 0, 9, 9}, picture % 2}}});
      all.pictures.push_back({.found = {{{0, 0, 9, 8}, picture % 2 + shift, 0.9F}}});
    }
    labels.check(all);
  };
  CHECK_NOTHROW(check(0, false, 40));
  CHECK_NOTHROW(check(1, false, 4));
  CHECK_REFUSED(check(1, false, 6), "3 of the 3 boxes");
  CHECK_NOTHROW(check(1, true, 6));
  CHECK_REFUSED(check(1, true, 12), "other classes");
  CHECK_NOTHROW(check(1, false, 40, true));
}

TEST_CASE("the worst picture comes first, and what lies in a crowd is no mistake") {
  const BoxLabels labels{{{1, "a", 0}},
                         {{1, {{{0, 0, 10, 10}, 0, false, 100}, {{50, 50, 90, 90}, 0, true, 1600}}},
                          {2, {{{0, 0, 10, 10}, 0, false, 100}}}}};
  const Detections all{
      .pictures = {{.found = {{{0, 0, 10, 10}, 0, 0.9F}, {{60, 60, 70, 70}, 0, 0.8F}}},
                   {.found = {{{20, 0, 30, 10}, 0, 0.7F}, {{0, 0, 10, 10}, 0, 0.1F}}}},
      .shown_score = 0.5F};
  const BoxMetrics metrics = evaluate(all, labels);
  CHECK(metrics.map50().value() == doctest::Approx((51 + 50 * 2.0 / 3) / 101));
  REQUIRE(metrics.mistakes.size() == 1);
  CHECK(metrics.mistakes[0].picture == 1);
  CHECK(metrics.mistakes[0].missed == std::vector<std::size_t>{0});
  CHECK(metrics.mistakes[0].spurious == std::vector<std::size_t>{0});
}

TEST_CASE("a fit tells where a place of the input lies in the upright picture") {
  const auto corner = [](const Preparation& preparation, FitManner manner, int orientation = 1) {
    const auto [down, across] =
        PictureFit({100, 200}, Orientation::numbered(orientation), {3, 50, 50}, preparation, manner)
            .placement();
    return sides_of_box(
        {across.in_picture(0), down.in_picture(0), across.in_picture(50), down.in_picture(50)});
  };
  CHECK(corner({}, {}) == std::vector<std::int64_t>{0, 0, 200, 100});
  CHECK(corner({.fit = Fit::crop}, {}) == std::vector<std::int64_t>{50, 0, 150, 100});
  CHECK(corner({.fit = Fit::letterbox}, {}) == std::vector<std::int64_t>{0, -48, 200, 152});
  CHECK(corner({.fit = Fit::letterbox}, {}, 6) == std::vector<std::int64_t>{-48, 0, 152, 200});
  CHECK(corner({.fit = Fit::letterbox}, {.in_corner = true}) ==
        std::vector<std::int64_t>{0, 0, 200, 200});
}

TEST_CASE("drawings are named after their pictures, and namesakes stay apart") {
  const std::vector<std::filesystem::path> pictures{"set/a/1.jpg", "set/a/1.png", "set/b/1.jpg"};
  CHECK(drawing_paths("out", pictures) ==
        std::vector<std::filesystem::path>{"out/a/1.jpg.png", "out/a/1.png.png", "out/b/1.png"});
}

}  // namespace
}  // namespace cnn::test
