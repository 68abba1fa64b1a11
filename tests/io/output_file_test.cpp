#include "cnn/output_file.hpp"

#include "support/files.hpp"
#include "support/refusal.hpp"
#include "support/system.hpp"

namespace cnn::test {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t count_files(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST_CASE_FIXTURE(Scratch, "an earlier file stays intact until the new one is committed") {
  const fs::path path = write("out.txt", "old");
  OutputFile(path).write("abandoned");
  CHECK(read_file(path) == "old");
  CHECK(count_files(folder()) == 1);

  OutputFile file(path);
  file.write("new");
  CHECK(read_file(path) == "old");
  file.commit();
  CHECK(read_file(path) == "new");
}

TEST_CASE_FIXTURE(Scratch,
                  "a replaced file keeps its links and permissions" * doctest::skip(on_windows)) {
  const fs::path path = write("out.txt", "old");
  constexpr auto private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, private_file);
  fs::create_symlink(path, *this / "link");
  OutputFile file(*this / "link");
  file.write("new");
  file.commit();
  CHECK(read_file(path) == "new");
  CHECK(fs::status(path).permissions() == private_file);
  CHECK(fs::is_symlink(*this / "link"));
}

TEST_CASE("a full disk is an error" * doctest::skip(on_windows)) {
  OutputFile file("/dev/full");
  file.write("text");
  CHECK_REFUSED(file.commit(), "/dev/full: cannot write");
}

TEST_CASE_FIXTURE(Scratch, "outputs are checked before the work, leaving nothing behind") {
  const std::vector inputs{write("in.bin", "data")};
  const auto check = [&](const std::vector<fs::path>& outputs) { check_outputs(outputs, inputs); };
  check({*this / "a", "", "", null_device, null_device});
  CHECK(count_files(folder()) == 1);

  fs::create_hard_link(inputs[0], *this / "alias");
  CHECK_REFUSED(check({*this / "alias"}), "would destroy the input");
  CHECK_REFUSED(check({*this / "a", *this / "./a"}), "two outputs");
  CHECK_REFUSED(check({*this / "absent/a"}), "absent/a: cannot write");
  CHECK_REFUSED(check({folder()}), "it is a folder");
}

TEST_CASE_FIXTURE(Scratch, "an output may lie in an input folder, but not replace its pictures") {
  const std::vector inputs{*this / "set"};
  CHECK_REFUSED(check_outputs(std::vector{write("set/a/1.png", "")}, inputs), "would destroy");
  CHECK_NOTHROW(check_outputs(std::vector{write("set/answer.txt", "")}, inputs));
}

}  // namespace
}  // namespace cnn::test
