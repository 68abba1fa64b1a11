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

  LabelReadings match(std::string_view contents, std::size_t count = 0) const {
    return read_labels(InputFile(write("labels", contents)), classes, {3, count, pictures});
  }
  std::vector<int> labels(std::string_view contents) const { return match(contents).labels; }
};

TEST_CASE_FIXTURE(LabelFiles, "binary labels may outnumber the images") {
  CHECK(labels(bytes_of<std::int32_t>({2, 0, 1, 1, 99})) == expected);
  CHECK(labels(npy_file("|u1", "(3, 1)", bytes_of<std::uint8_t>({2, 0, 1}))) == expected);
  CHECK(labels(npy_file("<i8", "(4,)", bytes_of<std::int64_t>({2, 0, 1, 0}))) == expected);
  CHECK_REFUSED(labels(bytes_of<std::int32_t>({2, 0})), "expected 12 bytes for 3 int32 labels");
  CHECK_REFUSED(labels(bytes_of<std::int32_t>({2, 3, 0})), "label 1: expected a class from 0 to 2");
  CHECK(labels(bytes_of<std::int32_t>({3, 1, 2})) == expected);
  CHECK_REFUSED(labels(npy_file("<i2", "(3,)", bytes_of<std::int16_t>({2, -1, 1}))), "found -1");
  CHECK_REFUSED(labels(npy_file("|u1", "(3, 2)", "abcdef")), "one column");
}

TEST_CASE_FIXTURE(LabelFiles, "more labels than images are in doubt, unless a count is given") {
  CHECK_SAYS(match("2\n0\n1\n1\n1\n1\n").doubt, "6 labels for 3 images");
  CHECK(match("2\n0\n1\n1\n1\n1\n", 3).doubt.empty());
  CHECK(match("2\n0\n1\n").doubt.empty());
  CHECK(labels("y\n2\n0\n1\n") == expected);
}

TEST_CASE_FIXTURE(LabelFiles, "binary labels come in any width and byte order") {
  CHECK(labels(bytes_of<std::int64_t>({2, 0, 1})) == expected);
  const LabelReadings wide = match(bytes_of<std::int64_t>({2, 0, 1, 1, 2, 2, 1, 1}), 3);
  CHECK(wide.labels == expected);
  CHECK(wide.how == "labels, int64 [8], by position");
  for (const auto& narrow : {bytes_of<std::uint8_t>({2, 0, 1}), bytes_of<std::int16_t>({2, 0, 1})})
    CHECK(read_labels(InputFile(write("a.bin", narrow)), classes, {3}).labels == expected);
  CHECK(labels(bytes_of<std::uint8_t>({0, 0, 8, 1, 0, 0, 0, 3, 2, 0, 1})) == expected);  // idx
  CHECK(labels(npy_file(">i2", "(1, 3)", bytes_of<std::uint8_t>({0, 2, 0, 0, 0, 1}))) == expected);
  CHECK(labels(npy_file("<f4", "(3,)", bytes_of<float>({2, 0, 1}))) == expected);
  CHECK(labels(npy_file("|b1", "(3, 3)", bytes_of<std::uint8_t>({0, 0, 1, 1, 0, 0, 0, 1, 0}))) ==
        expected);
  CHECK_REFUSED(labels(npy_file("<f4", "(3,)", bytes_of<float>({2, 0.5, 1}))), "found 0.5");
  CHECK_REFUSED(labels(npy_file("|u1", "(3, 3)", std::string(9, '\1'))), "one-hot");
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
           "note,label\n\"two\r\n1,red\n\"\"lines\"\"\",2\n,0\n,1\n",
           ",label\n2,1\n0,2\n1,0\n",
           "\tlabel\tfold\n1\t0\t0\n2\t1\t0\n0\t2\t0\n",
           ",0\n1,0\n0,2\n2,1\n",
           "sample,label\n3,1\n1,2\n2,0\n",
           "3\n1\n2\n",
           "note,label\ncaf\xE9,2\n,0\n,1\n",
           "blue,kept,red,sea green\n1,1,0,0\n0,1,1,0\n0,0,0,1\n",
           "id,label_red,label_sea green,label_blue\n1,True,0,0\n0,False,0,True\n2,0,True,False\n",
           "0.0 0.0 1.0\n1.0 0.0 0.0\n0.0 1.0 0.0\n",
           ",0,1,2\n0,0,0,1\n1,1,0,0\n2,0,1,0\n",
           "0,1,2\n0,0,1\n1,0,0\n0,1,0\n",
           "{\"label\": 2, \"box\": [1, 2]}\n\n{\"label\": \"red\"}\n{\"a\": null, \"label\": 1}\n",
       }) {
    CAPTURE(text);
    CHECK(labels(text) == expected);
  }
}

TEST_CASE_FIXTURE(LabelFiles, "unclear label text is refused with its line") {
  CHECK_REFUSED(labels("blu\n0\n1\n"), R"(labels: line 1: "blu" is neither)");
  CHECK_REFUSED(labels("2\n\n0.5\n1\n"), "line 3");
  CHECK_REFUSED(labels("2\n0\n"), "expected at least 3 labels, found 2");
  CHECK_REFUSED(labels("0,2\n1,0\n2,1\n"), "needs a header");
  CHECK_REFUSED(labels("id,label\n0,2\n1,\n2,1\n"), "line 3: its label is missing");
  CHECK_REFUSED(labels("note,label\n\"a\nb\",2\n,7\n,1\n"), "line 4: expected a class");
  CHECK_REFUSED(labels("note,label\n,2\n\"open,0\n,1\n"), "line 3: a quote is never closed");
  CHECK_SAYS(match("label,class_name\n0,blue\n1,red\n2,sea green\n").doubt, "names other classes");
  CHECK_REFUSED(labels("red,blue,sea green\n1,0,0\n?,0,0\n1,0,0\n"), "line 3: expected a 1");
  CHECK_REFUSED(labels("red,blue\n1,0\n1,1\n0,1\n"), "line 3: expected a 1 in the column of one");
  CHECK_REFUSED(labels("{\"label\": 2}\n{\"label\": 0\n"), "line 2: not valid");
  CHECK_REFUSED(labels("id\n2\n0\n1\n"), R"(no labels, only column "id")");
  CHECK_REFUSED(labels("note,id\na,2\nb,0\nc,1\n"), R"(no column is headed "label")");
  CHECK_REFUSED(labels("a.png,n/a\nb.png,2\nc.png,0\nd.png,1\n"), R"(line 1: "n/a" is neither)");
  CHECK_REFUSED(labels("a.png\nb.png,2\nc.png,0\nd.png,1\n"), "line 1: its label is missing");
  CHECK_REFUSED(labels("2\n#N/A\n0\n1\n"), "line 2");
  CHECK_SAYS(match("id,label\n0,2\n2,0\n3,1\n").doubt, "do not count the images");
}

TEST_CASE_FIXTURE(LabelFiles, "text may be UTF-16 with its mark, and another encoding is named") {
  const std::u16string text = u"\uFEFFblue\r\nred\r\n1\r\n";
  std::string utf16 = bytes_of(std::vector(text.begin(), text.end()));
  CHECK(labels(utf16) == expected);
  CHECK_REFUSED(labels(utf16.substr(2)), "UTF-16 with a byte order mark");
  CHECK_REFUSED(labels(utf16 + "2"), "UTF-16 is damaged");
  for (std::size_t at = 0; at < utf16.size(); at += 2) std::swap(utf16[at], utf16[at + 1]);
  CHECK(labels(utf16) == expected);
  CHECK(read_class_names(write("a", bytes_of<char16_t>({0xFEFF, 0xE9, '\n', 0xD83D, 0xDC08}))) ==
        std::vector<std::string>{"\u00E9", "\U0001F408"});
  CHECK_REFUSED(labels("2\nr\xE9\n1\n"), "line 2 is in another encoding than UTF-8");
  CHECK_REFUSED(read_class_names(write("a", "cat\n\xE9meu\n")), "line 2 is in another encoding");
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

TEST_CASE_FIXTURE(LabelFiles, "a key column is known by its cells, under any heading or none") {
  pictures = {"set/my a.png", "set/b.png", "set/c.png"};
  for (const char* text : {
           "image_path,label\nc.png,1\nmy a.png,2\nb.png,0\n",
           "id,Bild,label\n0,c,1\n1,my a,2\n2,b,0\n",
           "c.png sea green\nmy a.png 2\nb.png 0\n",
           "1;c.png\n2;my a.png\n0;b.png\n",
           "url,label\n/old/C.JPG,1\n/old/my a.JPG,2\n/old/b.JPG,0\n",
       }) {
    CAPTURE(text);
    CHECK(labels(text) == expected);
  }
  CHECK(match("x,label\nc,1\nmy a,2\nb,0\n").how ==
        R"(labels, column "label", by the file names in column "x")");
  CHECK_REFUSED(labels("x,label\nd.png,1\ne.png,2\nf.png,0\n"), "no row names the picture");
  CHECK_SAYS(match("x,y,label\nc,b,1\nmy a,c,2\nb,my a,0\n").doubt, R"(names in column "y")");
  CHECK_SAYS(match("x,label\nold/c,1\nold/my a,2\nold/b,0\n").doubt, "another folder");
}

TEST_CASE_FIXTURE(LabelFiles, "ids are the numbers in the pictures' names before they count") {
  pictures = {"set/00003.png", "set/00004.png", "set/00005.png"};
  CHECK(labels("id,label\n0,0\n1,0\n2,0\n3,2\n4,0\n5,1\n") == expected);
  pictures = {"set/0.png", "set/1.png", "set/2.png"};
  CHECK(labels("id,label\n3,1\n1,2\n2,0\n") == expected);
}

TEST_CASE("a class answers to its name in any case, and to the parts that no other has") {
  const ClassIndex classes(std::vector<std::string>{"n01440764 tench, Tinca tinca", "\u00C9meu",
                                                    "n02012849 crane", "n03126707 crane"});
  CHECK(classes.parse("n01440764") == 0);
  CHECK(classes.parse("tinca_tinca") == 0);
  CHECK(classes.parse("\u00E9MEU") == 1);
  CHECK(classes.parse("e\u0301meu") == 1);
  CHECK(classes.parse("n03126707") == 3);
  CHECK_REFUSED((void)classes.parse("crane"), "several");
  CHECK_FALSE(classes.find("\xC9meu"));
}

TEST_CASE_FIXTURE(LabelFiles, "class names may be numbered, or in JSON") {
  CHECK(read_class_names(write("a", "1 dog\n0 cat\n")) ==
        std::vector<std::string>{"0 cat", "1 dog"});
  CHECK(read_class_names(write("a", R"({"1": "dog", "0": "cat"})")) ==
        std::vector<std::string>{"cat", "dog"});
  CHECK(read_class_names(write("a", R"({"depth": 3, "id2label": {"0": "cat", "1": "dog"}})")) ==
        std::vector<std::string>{"cat", "dog"});
  CHECK(read_class_names(write("a", R"({"0": ["n01440764", "tench"]})")) ==
        std::vector<std::string>{"n01440764 tench"});
  CHECK_REFUSED(read_class_names(write("a", "[\n\"cat\",\n]\n")), "in JSON or Python");
  CHECK(read_class_names(write("a", "[unknown]\ncat\n")) ==
        std::vector<std::string>{"[unknown]", "cat"});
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
