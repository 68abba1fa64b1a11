#include "output/trace.hpp"

#include <map>
#include <utility>

#include "cnn/output_file.hpp"
#include "output/json.hpp"

namespace cnn::cli {

void save_trace(const std::filesystem::path& path, const Summary& summary) {
  OutputFile file(path);
  const char* separator = "{\"traceEvents\":[\n";
  const auto write = [&](const Json& event) {
    file.write(std::exchange(separator, ",\n") + json_text(event));
  };
  // Viewers keep the id 0 for the system.
  const auto write_name = [&](const char* kind, int device, int lane, const std::string& name) {
    write({{"ph", "M"},
           {"name", kind},
           {"pid", device + 1},
           {"tid", lane},
           {"args", {{"name", name}}}});
  };

  for (const DeviceShare& share : summary.shares) {
    write_name("process_name", share.device.index, 0, share.device.name);
  }
  constexpr int first_lane = 1000;  // Clear of the processes' ids.
  std::map<std::pair<int, std::string>, int> lanes;
  for (const TimelineEvent& event : summary.results.timeline) {
    const auto [lane, is_new] =
        lanes.try_emplace({event.device, event.lane}, first_lane + std::ssize(lanes));
    if (is_new) write_name("thread_name", event.device, lane->second, event.lane);
    write({{"ph", "X"},
           {"name", event.name},
           {"pid", event.device + 1},
           {"tid", lane->second},
           {"ts", 1e6 * event.start},
           {"dur", 1e6 * event.seconds}});
  }
  file.write("\n]}\n");
  file.commit();
}

}  // namespace cnn::cli
