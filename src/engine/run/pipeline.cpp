#include "engine/run/pipeline.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "core/stopwatch.hpp"

namespace cnn {
namespace {

constexpr int slot_count = 3;

}  // namespace

Pipeline::Slot::Slot(const Context& context, std::size_t pixel_bytes, std::size_t result_bytes)
    : staged_pixels(context, pixel_bytes),
      pixels(context.allocate(pixel_bytes)),
      results(context, result_bytes) {
  // Drivers place a buffer at its first use, which should not fall into a job.
  context.queue().enqueueFillBuffer(pixels, 0.F, 0, pixel_bytes);
}

void Pipeline::Slot::await() const {
  // A download may succeed after a command before it was aborted, and bring an old batch's results.
  std::vector<cl::Event> commands{downloaded, uploaded};
  for (const auto& stage : launches) commands.insert(commands.end(), stage.begin(), stage.end());
  cl::Event::waitForEvents(commands);
}

Pipeline::Pipeline(Classifier& classifier)
    : classifier_(classifier),
      network_(classifier.network()),
      upload_queue_(network_.context().make_queue()),
      stage_seconds_(classifier.stage_names().size()) {
  const int batch = network_.plan().batch();
  for (int slot = 0; slot < slot_count; ++slot) {
    slots_.emplace_back(network_.context(), sizeof(float) * batch * classifier.image_shape().size(),
                        classifier.result_words().bytes_for(batch));
  }
  network_.context().queue().finish();
}

void Pipeline::run(Job& job, int worker) {
  classifier_.require_shape_of(job.source());
  std::ranges::fill(stage_seconds_, 0);
  try {
    network_.clear_overflow();
    std::size_t submitted = 0;
    std::size_t retired = 0;
    for (;; ++submitted) {
      if (submitted - retired == slot_count) retire(slots_[retired++ % slot_count], job, worker);
      Slot& slot = slots_[submitted % slot_count];
      slot.batch = job.claim(worker, network_.plan().batch());
      if (slot.batch.images == 0) break;
      upload(slot, job);
      compute(slot, job.source().pixel_type());
    }
    while (retired < submitted) retire(slots_[retired++ % slot_count], job, worker);
  } catch (...) {
    job.abandon();
    drain();
    throw;
  }
}

void Pipeline::upload(Slot& slot, Job& job) {
  const auto staged =
      slot.staged_pixels.bytes().first(slot.batch.images * job.source().bytes_per_image());
  job.read(slot.batch, staged, readers_);
  slot.submitted_at = job.seconds();
  upload_queue_.enqueueWriteBuffer(slot.pixels, CL_FALSE, 0, staged.size(), staged.data(), nullptr,
                                   &slot.uploaded);
  upload_queue_.flush();
}

void Pipeline::compute(Slot& slot, PixelType type) {
  const cl::CommandQueue& queue = network_.context().queue();
  const std::vector<cl::Event> uploaded{slot.uploaded};
  queue.enqueueBarrierWithWaitList(&uploaded);
  slot.launches.clear();
  const bool watched = network_.context().profiling() || !network_.plan().device.failures_spread;
  classifier_.enqueue(slot.pixels, type, slot.batch.images, watched ? &slot.launches : nullptr);
  queue.enqueueReadBuffer(classifier_.results(), CL_FALSE, 0,
                          classifier_.result_words().bytes_for(slot.batch.images),
                          slot.results.bytes().data(), nullptr, &slot.downloaded);
  queue.flush();
}

void Pipeline::retire(Slot& slot, Job& job, int worker) {
  slot.await();
  const auto* words = reinterpret_cast<const cl_int*>(slot.results.bytes().data());
  network_.require_no_overflow(words[0], slot.batch.first, slot.batch.images);
  if (network_.context().profiling()) record_times(slot, job);
  job.deliver(worker, slot.batch, classifier_.result_words(), slot.results.bytes());
}

void Pipeline::record_times(const Slot& slot, Job& job) {
  // The device's clock meets the job's at the moment when the upload was queued.
  const cl_ulong origin = slot.uploaded.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
  const auto trace = [&](const std::string& name, const char* lane, const cl::Event& event) {
    const auto since =
        static_cast<cl_long>(event.getProfilingInfo<CL_PROFILING_COMMAND_START>() - origin);
    job.trace({name, network_.plan().device.info.index, lane,
               slot.submitted_at + 1e-9 * static_cast<double>(since), seconds_of(event)});
  };
  const std::vector<std::string> stages = classifier_.stage_names();
  trace("upload", "upload", slot.uploaded);
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (const cl::Event& launch : slot.launches[stage]) {
      stage_seconds_[stage] += seconds_of(launch);
      trace(stages[stage], "compute", launch);
    }
  }
  trace("download", "compute", slot.downloaded);
}

void Pipeline::drain() noexcept {
  clFinish(upload_queue_());
  clFinish(network_.context().queue()());
}

std::vector<double> Pipeline::time_resident(const ImageSource& source, int batches, int samples) {
  classifier_.require_shape_of(source);
  if (source.size() == 0 || batches < 1) fail("there is nothing to time");
  const int images =
      static_cast<int>(std::min<std::size_t>(source.size(), network_.plan().batch()));
  const cl::CommandQueue& queue = network_.context().queue();
  const Slot& slot = slots_.front();
  const auto staged = slot.staged_pixels.bytes().first(images * source.bytes_per_image());
  source.read(0, staged);
  queue.enqueueWriteBuffer(slot.pixels, CL_TRUE, 0, staged.size(), staged.data());

  std::vector<double> seconds;
  while (std::ssize(seconds) < samples) {
    const Stopwatch stopwatch;
    for (int batch = 0; batch < batches; ++batch) {
      classifier_.enqueue(slot.pixels, source.pixel_type(), images);
    }
    queue.finish();
    seconds.push_back(stopwatch.seconds() / batches);
  }
  return seconds;
}

std::size_t Pipeline::device_bytes() const {
  return slot_count * slots_.front().staged_pixels.bytes().size();
}

}  // namespace cnn
