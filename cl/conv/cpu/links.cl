// The kernel that runs a CPU's routines. A launch has one work-item for each core, and a table of
// links, each a layer with its routine. Mirrors ops/conv/cpu/links.hpp.
//
// A launch is a list of stages, and each stage waits for those before it. A stage is one link, or a
// block of them whose jobs take a band of rows through all. Its work is cut into equal shares:
//
//   stage 0   | core 0: job job job | core 1: job job job |
//   stage 1   | core 0: job job     | core 1: job job     |
//
// A core's share of a stage mostly reads what its share of the last one wrote, which is in its own
// cache. When it has done that, it takes the jobs that are left of the others' shares. So it waits
// only for jobs that are running, and a launch ends even if its work-items run one after another.
//
// FOR_ROUTINES(apply)  applies a macro to the number of each routine
#include "conv/cpu/cpu.h"

// After the step's inputs, by number.
enum { OUTPUT_BUFFER = 4, SHARED_SCRATCH, OWN_SCRATCH, BUFFER_COUNT };

typedef struct {
  int buffer;
  uint offset;
} Place;

typedef struct {
  int routine, member;
  Place inputs[4], output;
  int sizes, parameters, weights, padding;  // Numbers of pooled constants. The links are the first.
  int image_group, image_units, job_units, grain, channels, job_channels;
  int stage_links, band_rows, step_rows;  // Of a stage's first link. Only a block has rows.
  int height;                             // Of its output.
  int stride, reach, pad;  // Output row y reads `reach` rows from y * stride - pad on.
} Link;

#define LONGEST_BLOCK 6

typedef struct {
  global uchar* buffers[BUFFER_COUNT];
  Bytes pools[2];  // The first starts with the Place of each constant among these.
  global const Link* links;
  Overflow overflow;
  int images;
} Launch;

INLINE global uchar* address_of(const Launch* launch, Place place) {
  return launch->buffers[place.buffer] + place.offset;
}

INLINE Bytes constant_at(const Launch* launch, int number) {
  const Place place = ((global const Place*)launch->pools[0])[number];
  return launch->pools[place.buffer] + place.offset;
}

INLINE global const Link* link_at(const Launch* launch, int index) { return launch->links + index; }

ROUTINE run_link(const Launch* launch, int index, int first, int end, int first_channel,
                 int end_channel) {
  global const Link* link = link_at(launch, index);
  Job job = {{{0},
              address_of(launch, link->output),
              (global const float*)constant_at(launch, link->parameters),
              {launch->overflow.first_layer, launch->overflow.layer + link->member}},
             constant_at(launch, link->weights),
             constant_at(launch, link->padding),
             launch->buffers[OWN_SCRATCH],
             launch->images,
             first,
             end,
             first_channel,
             end_channel};
  for (int input = 0; input < 4; ++input)
    job.buffers.tensors[input] = address_of(launch, link->inputs[input]);
  global const int* numbers = (global const int*)constant_at(launch, link->sizes);
#define CALL(number) \
  case number:       \
    return routine_##number(&job, numbers);
  switch (link->routine) { FOR_ROUTINES(CALL) }
}

INLINE int unit_count(global const Link* link, int images) {
  return ROUND_UP(images, link->image_group) * link->image_units;
}

INLINE int slice_count(global const Link* link) {
  return DIVIDE_UP(link->channels, link->job_channels);
}

// Makes rows `first` to `end` of a block's output, `step_rows` at a time. Each link makes just the
// rows that the next one lacks, into a ring that stays in this core's cache.
INLINE void run_band(const Launch* launch, int stage, int image, int first, int end) {
  global const Link* block = link_at(launch, stage);
  const int links = block->stage_links;
  int made[LONGEST_BLOCK], wanted[LONGEST_BLOCK];
  const int last = links - 1;
  made[last] = first;
  for (int index = last; index > 0; --index) {
    global const Link* link = block + index;
    made[index - 1] = max(made[index] * link->stride - link->pad, 0);
  }
  while (made[last] < end) {
    wanted[last] = min(made[last] + block->step_rows, end);
    for (int index = last; index > 0; --index) {
      global const Link* link = block + index;
      wanted[index - 1] =
          min((wanted[index] - 1) * link->stride - link->pad + link->reach, link[-1].height);
    }
    for (int index = 0; index < links; ++index) {
      if (wanted[index] <= made[index]) continue;
      global const Link* link = block + index;
      const int width = link->image_units / link->height;
      const int top = image * link->height;
      run_link(launch, stage + index, (top + made[index]) * width, (top + wanted[index]) * width, 0,
               link->channels);
      made[index] = wanted[index];
    }
  }
}

// A stage's work is counted in grains: a block's bands, or else a link's units for one slice of its
// channels after another.
typedef struct {
  int slice_grains, grains, job_grains;
} Work;

INLINE Work work_of(const Launch* launch, int stage) {
  global const Link* link = link_at(launch, stage);
  if (link->band_rows > 0) {
    const int bands = DIVIDE_UP(link[link->stage_links - 1].height, link->band_rows);
    return (Work){bands, launch->images * bands, 1};
  }
  const int slice_grains = DIVIDE_UP(unit_count(link, launch->images), link->grain);
  return (Work){slice_grains, slice_grains * slice_count(link), link->job_units / link->grain};
}

ROUTINE run_grains(const Launch* launch, int stage, int slice_grains, int first, int end) {
  global const Link* link = link_at(launch, stage);
  while (first < end) {
    const int slice = first / slice_grains;
    const int from = first % slice_grains, to = min(from + end - first, slice_grains);
    if (link->band_rows > 0) {
      run_band(launch, stage, slice, from * link->band_rows,
               min(to * link->band_rows, link[link->stage_links - 1].height));
    } else {
      const int channel = slice * link->job_channels;
      run_link(launch, stage, from * link->grain,
               min(to * link->grain, unit_count(link, launch->images)), channel,
               min(channel + link->job_channels, link->channels));
    }
    first += to - from;
  }
}

// Where the `part`-th of so many equal parts of `whole` starts.
INLINE int start_of(int part, int parts, int whole) { return (long)whole * part / parts; }

// The counters are rows of MOST_LINKS: the first is shared, and each core's has the jobs that have
// been drawn from its share of each stage.
#define MOST_LINKS 64
enum { GRAINS_DONE = 0, CORES_DONE = MOST_LINKS / 2 };

// Runs what is left of a core's share. Returns how many grains that was.
INLINE int run_share(const Launch* launch, int stage, Work work, int core,
                     volatile global int* counters) {
  volatile global int* drawn = counters + (core + 1) * MOST_LINKS + stage;
  const int first = start_of(core, get_global_size(0), work.grains);
  const int grains = start_of(core + 1, get_global_size(0), work.grains) - first;
  const int jobs = DIVIDE_UP(grains, work.job_grains);
  int done = 0;
  // Looking first leaves the counter in its owner's cache.
  for (int job; *drawn < jobs && (job = atomic_inc(drawn)) < jobs;) {
    const int from = start_of(job, jobs, grains), to = start_of(job + 1, jobs, grains);
    run_grains(launch, stage, work.slice_grains, first + from, first + to);
    done += to - from;
  }
  return done;
}

// What a job stores must be seen before its count is. OpenCL C 1.2 orders nothing between
// work-groups, and PoCL's mem_fence() is empty, so the compiler's own fences serve. Chains form
// only on PoCL, whose compiler is Clang. On x86 they take no instruction. SPIR has none.
#if defined(__ATOMIC_ACQUIRE) && !defined(__SPIR__)
#define ACQUIRE() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define RELEASE() __atomic_thread_fence(__ATOMIC_RELEASE)
#else
#define ACQUIRE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define RELEASE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

kernel WORK_GROUP(1) void run_links(global uchar* input_0, global uchar* input_1,
                                    global uchar* input_2, global uchar* input_3,
                                    global uchar* output_buffer, int output_offset,
                                    global int* first_overflow, int layer_number, int images,
                                    Bytes own_pool, Bytes shared_pool,
                                    volatile global int* counters, global uchar* scratch,
                                    int shared_bytes, int own_bytes, int links) {
  Launch launch = {{input_0, input_1, input_2, input_3, output_buffer + output_offset, scratch,
                    scratch + shared_bytes + get_global_id(0) * own_bytes},
                   {own_pool, shared_pool},
                   0,
                   {first_overflow, layer_number},
                   images};
  launch.links = (global const Link*)constant_at(&launch, 0);
  const int cores = get_global_size(0);
  uint earlier = 0;
  for (int stage = 0; stage < links; stage += link_at(&launch, stage)->stage_links) {
    const Work work = work_of(&launch, stage);
    // As a difference, since the count may wrap around.
    while (stage > 0 && (int)(counters[GRAINS_DONE] - earlier) < 0) continue;
    ACQUIRE();
    int done = 0;
    for (int turn = 0; turn < cores; ++turn)
      done += run_share(&launch, stage, work, (get_global_id(0) + turn) % cores, counters);
    RELEASE();
    if (done > 0) atomic_add(counters + GRAINS_DONE, done);
    earlier += work.grains;
  }
  // The last to leave rewinds the counters.
  RELEASE();
  if (atomic_inc(counters + CORES_DONE) < cores - 1) return;
  ACQUIRE();
  for (int core = 0; core < cores; ++core) {
    for (int stage = 0; stage < links; ++stage)
      atomic_xchg(counters + (core + 1) * MOST_LINKS + stage, 0);
  }
  atomic_xchg(counters + GRAINS_DONE, 0);
  atomic_xchg(counters + CORES_DONE, 0);
}
