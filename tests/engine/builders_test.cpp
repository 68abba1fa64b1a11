#include "device/builders.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/cache_folder.hpp"
#include "core/parallel.hpp"
#include "support/files.hpp"
#include "support/skip.hpp"
#include "support/system.hpp"
#include "system/process.hpp"

namespace cnn::test {
namespace {

/// For this process and those that it starts.
class EmptyCache {
 public:
  EmptyCache() { set_variable(system::cache_variable, scratch_.folder()); }
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache() { set_variable(system::cache_variable, before_); }

 private:
  Scratch scratch_;
  std::filesystem::path before_ = cache_folder().parent_path();
};

TEST_CASE("other processes build programs into the cache, and leave a faulty one to its owner") {
  if (usable_cores() < 2) return skip("builders need two cores");
  Device device = select_device("");  // First, so that the driver's own cache stays where it is.
  const EmptyCache cache;
  device.capabilities.binaries_save_time = device.capabilities.builds_in_turn = true;
  Context context(device);

  const std::string faulty = "kernel void put(global int* place) { no such thing }";
  std::vector<std::string> sources(4);
  for (int number = 0; std::string & source : sources)
    source = fmt::format("kernel void put(global int* place) {{ *place = {}; }}", number++);
  std::set<std::string_view> all(sources.begin(), sources.end());
  all.insert(faulty);
  build_ahead(context, all);

  const cl::Buffer place = context.allocate(sizeof(int));
  for (int number = 0; const std::string& source : sources) {
    CHECK(context.has_binary_of(source));
    cl::Kernel kernel(context.program(source), "put");
    kernel.setArg(0, place);
    context.queue().enqueueNDRangeKernel(kernel, cl::NullRange, 1);
    int found = -1;
    context.queue().enqueueReadBuffer(place, CL_TRUE, 0, sizeof found, &found);
    CHECK(found == number++);
  }
  CHECK_THROWS_AS(context.program(faulty), BuildError);
}

}  // namespace
}  // namespace cnn::test
