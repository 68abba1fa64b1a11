// Softmax and argmax over each image's logits, into the one buffer that the host reads back:
// the first layer that overflowed, then for each image its class, confidence and logits.
// One index is an image. Its class is -1 if a logit is not finite.
#include "base/tensor.h"

kernel WORK_GROUP(GROUP_SIZE) void classify(global const void* input, global float* results,
                                            global const int* first_overflow, int images) {
  const int pixels = INPUT.height * INPUT.width;
  const int classes = INPUT.channels * pixels;
  FOR_OWN_INDICES(image, images) {
    if (image == 0) *(global int*)results = *first_overflow;
    global float* record = results + 1 + image * (2 + classes);
    global float* logits = record + 2;

    int best = 0;
    float largest = -INFINITY;
    bool finite = true;
    for (int label = 0; label < classes; ++label) {
      const Cell cell = cell_at(INPUT, image * pixels + label % pixels, 1);
      const float logit = load_one(INPUT.element, input, offset_of(INPUT, cell, label / pixels));
      logits[label] = logit;
      finite &= isfinite(logit);
      if (logit > largest) {
        best = label;
        largest = logit;
      }
    }

    float total = 0;
    for (int label = 0; label < classes; ++label) total += exp(logits[label] - largest);
    *(global int*)record = finite ? best : -1;
    record[1] = 1 / total;
  }
}
