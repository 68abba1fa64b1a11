#include "io/labels/labels.hpp"

#include <cstdint>

#include "support/files.hpp"
#include "support/refusal.hpp"

namespace cnn::test {
namespace {

struct LabelFiles : Scratch {
  ClassIndex classes{std::vector<std::string>{"red", "sea green", "blue"}};
  std::vector<std::filesystem::path> pictures;
  const std::vector<int> expected{2, 0, 1};

  std::vector<int> labels(std::string_view contents) const {
    return read_labels(write("labels", contents), classes, 3, pictures);
  }
};

TEST_CASE_FIXTURE(LabelFiles, "binary labels may outnumber the images") {
  CHECK(labels(bytes_of<std::int32_t>({2, 0, 1, 1, 99})) == expected);
  CHECK(labels(npy_file("|u1", "(3, 1)", bytes_of<std::uint8_t>({2, 0, 1}))) == expected);
  CHECK(labels(npy_file("<i8", "(4,)", bytes_of<std::int64_t>({2, 0, 1, 0}))) == expected);
  CHECK_REFUSED(labels(bytes_of<std::int32_t>({2, 0})), "expected 12 bytes for 3 int32 labels");
  CHECK_REFUSED(labels(bytes_of<std::int32_t>({2, 3, 1})), "label 1: expected a class from 0 to 2");
  CHECK_REFUSED(labels(npy_file("<i2", "(3,)", bytes_of<std::int16_t>({2, -1, 1}))), "found -1");
  CHECK_REFUSED(labels(npy_file("|u1", "(3, 2)", "abcdef")), "one column");
}

TEST_CASE_FIXTURE(LabelFiles, "labels as people and spreadsheets save them") {
  for (const char* text : {
           "2\n0\n1",
           "\uFEFFBlue\r\n red \r\n\r\n\"sea green\"\r\n",
           "# from numpy\r2.000e+00\r0.0\r1\r",
           "label\n2\n0\n1\n",
           "id,label\n1,blue\n2,red\n3,sea green\n",
           "My labels;;\n;;\n\"Label\";Note;ID\n1;\"a;b\";2\n;;\n2;;0\n0;;1\n",
           "File name\tClass\nx.png\t2\ny.png\t0\nz.png\t1\n",
       }) {
    CAPTURE(text);
    CHECK(labels(text) == expected);
  }
}

TEST_CASE_FIXTURE(LabelFiles, "unclear label text is refused with its line") {
  CHECK_REFUSED(labels("blu\n0\n1\n2\n"), R"(labels: line 1: "blu" is neither)");
  CHECK_REFUSED(labels("2\n\n0.5\n1\n"), "line 3");
  CHECK_REFUSED(labels("2\n0\n"), "expected at least 3 labels, found 2");
  CHECK_REFUSED(labels("0,2\n1,0\n2,1\n"), "needs a header");
  CHECK_REFUSED(labels("id,label\n0,2\n1,\n2,1\n"), "line 3: its label is missing");
  CHECK_REFUSED(labels("2\n#N/A\n0\n1\n"), "line 2");
  CHECK_REFUSED(labels("id,label\n0,2\n2,0\n3,1\n"), "line 3: expected the id 1");
  CHECK_REFUSED(labels(std::string_view("\xFF\xFE"
                                        "2\0\n\0",
                                        6)),
                "not UTF-8");
}

TEST_CASE_FIXTURE(LabelFiles, "rows find their pictures by name, in any order") {
  pictures = {"set/a/7.png", "set/a/8.png", "set/b/9, x.png"};
  CHECK(labels("file,label\n\"9, x.png\",1\nextra.png,0\n./a/8.png,red\nset\\a\\7.png,2\n") ==
        expected);
  CHECK(labels("id,label\n8,0\n7,2\n\"9, x\",1\n") == expected);
  CHECK(labels("id,label\n0,2\n1,0\n2,1\n") == expected);
  CHECK_REFUSED(labels("file,label\n7.png,2\n8.png,0\n9.png,1\n"), "no row names the picture");
  CHECK_REFUSED(labels("file,label\n7.png,2\n7.png,0\n"), "another label");
  pictures.back() = "set/b/7.png";
  CHECK_REFUSED(labels("file,label\n7.png,2\n8.png,0\n"), "could mean set/a/7.png or set/b/7.png");
}

TEST_CASE_FIXTURE(LabelFiles, "class names come one a line") {
  const auto path = write("names.txt",
                          "\xEF\xBB\xBF"
                          "cat\r\n\"ship, boat\"\r\n\r\n crane \r\n");
  CHECK(read_class_names(path) == std::vector<std::string>{"cat", "ship, boat", "crane"});
  CHECK_REFUSED((void)ClassIndex(std::vector<std::string>{"crane", "Crane"}).parse("crane"),
                "several");
}

}  // namespace
}  // namespace cnn::test
