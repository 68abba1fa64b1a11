// The kernel that runs a CPU's routines. A launch has one work-item for each core, and a table of
// links, each a layer with its routine. Mirrors ops/conv/cpu/links.hpp.
//
//   one layer   link 0: job job job job
//   a chain     link 0: job job | link 1: job job job | ...     a job waits for the links before it
//   a block     links 0 to n: band band band                    a job takes rows through them all
//
// Work-items draw jobs from a counter, so that a slow core takes fewer. They wait only for jobs
// that were drawn earlier, so a chain ends even if they run one after another.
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
  int routine;
  Place inputs[4], output;
  int sizes, parameters, weights, padding;  // Numbers of pooled constants. The links are the first.
  int image_group, image_units, job_units, channels, job_channels;
  int height;              // Of its output.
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
              {launch->overflow.first_layer, launch->overflow.layer + index}},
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

INLINE int job_count(global const Link* link, int images) {
  return DIVIDE_UP(unit_count(link, images), link->job_units) * slice_count(link);
}

INLINE void run_job(const Launch* launch, int index, int job) {
  global const Link* link = link_at(launch, index);
  const int first = job / slice_count(link) * link->job_units;
  const int channel = job % slice_count(link) * link->job_channels;
  run_link(launch, index, first, min(first + link->job_units, unit_count(link, launch->images)),
           channel, min(channel + link->job_channels, link->channels));
}

// Makes rows `first` to `end` of a block's output, `step_rows` at a time. Each link makes just the
// rows that the next one lacks, into a ring that stays in this core's cache.
INLINE void run_band(const Launch* launch, int links, int image, int first, int end,
                     int step_rows) {
  int made[LONGEST_BLOCK], wanted[LONGEST_BLOCK];
  const int last = links - 1;
  made[last] = first;
  for (int index = last; index > 0; --index) {
    global const Link* link = link_at(launch, index);
    made[index - 1] = max(made[index] * link->stride - link->pad, 0);
  }
  while (made[last] < end) {
    wanted[last] = min(made[last] + step_rows, end);
    for (int index = last; index > 0; --index) {
      global const Link* link = link_at(launch, index);
      wanted[index - 1] =
          min((wanted[index] - 1) * link->stride - link->pad + link->reach, link[-1].height);
    }
    for (int index = 0; index < links; ++index) {
      if (wanted[index] <= made[index]) continue;
      global const Link* link = link_at(launch, index);
      const int width = link->image_units / link->height;
      const int top = image * link->height;
      run_link(launch, index, (top + made[index]) * width, (top + wanted[index]) * width, 0,
               link->channels);
      made[index] = wanted[index];
    }
  }
}

// The counters of jobs drawn and done, a cache line apart.
enum { DRAWN = 0, DONE = 16 };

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

// Whoever rewinds the counters must find every count made.
INLINE int draw_after_counting(volatile global int* counters) {
  RELEASE();
  return atomic_inc(counters + DRAWN);
}

// A block has `band_rows`, and anything else 0.
kernel WORK_GROUP(1) void run_links(global uchar* input_0, global uchar* input_1,
                                    global uchar* input_2, global uchar* input_3,
                                    global uchar* output_buffer, int output_offset,
                                    global int* first_overflow, int layer_number, int images,
                                    Bytes own_pool, Bytes shared_pool,
                                    volatile global int* counters, global uchar* scratch,
                                    int shared_bytes, int own_bytes, int links, int band_rows,
                                    int step_rows) {
  Launch launch = {{input_0, input_1, input_2, input_3, output_buffer + output_offset, scratch,
                    scratch + shared_bytes + get_global_id(0) * own_bytes},
                   {own_pool, shared_pool},
                   0,
                   {first_overflow, layer_number},
                   images};
  launch.links = (global const Link*)constant_at(&launch, 0);
  int job = atomic_inc(counters + DRAWN);
  int jobs = 0;
  if (band_rows > 0) {
    const int height = link_at(&launch, links - 1)->height;
    const int bands = DIVIDE_UP(height, band_rows);
    for (jobs = images * bands; job < jobs; job = atomic_inc(counters + DRAWN)) {
      const int first = job % bands * band_rows;
      run_band(&launch, links, job / bands, first, min(first + band_rows, height), step_rows);
    }
  }
  for (int index = 0; band_rows == 0 && index < links; ++index) {
    const int earlier = jobs;
    jobs += job_count(link_at(&launch, index), images);
    for (; job < jobs; job = draw_after_counting(counters)) {
      while (index > 0 && counters[DONE] < earlier) continue;
      ACQUIRE();
      run_job(&launch, index, job - earlier);
      RELEASE();
      if (links > 1) atomic_inc(counters + DONE);
    }
  }
  // Each stops at its first draw past the end, and the last to do so rewinds the counters.
  if (job == jobs + (int)get_global_size(0) - 1) {
    ACQUIRE();
    atomic_xchg(counters + DRAWN, 0);
    atomic_xchg(counters + DONE, 0);
  }
}
