// The geometry of a sliding window.
#include "base/tensor.h"

typedef struct {
  int height, width, stride_y, stride_x, dilation_y, dilation_x, pad_top, pad_left;
} Window;

// The input cell under a tap of the window at `position`. It may lie in the padding.
INLINE Cell under_tap(Window window, Cell position, int tap_y, int tap_x) {
  const Cell cell = {position.image,
                     position.y * window.stride_y + tap_y * window.dilation_y - window.pad_top,
                     position.x * window.stride_x + tap_x * window.dilation_x - window.pad_left};
  return cell;
}

// A rectangle of a window's taps.
typedef struct {
  int top, left, height, width;
} Taps;

INLINE Taps all_taps(Window window) {
  const Taps taps = {0, 0, window.height, window.width};
  return taps;
}

// The taps of the window at `position` that miss the padding.
INLINE Taps taps_inside(Window window, Tensor input, Cell position) {
  const Cell corner = under_tap(window, position, 0, 0);
  const int top = DIVIDE_UP(max(-corner.y, 0), window.dilation_y);
  const int left = DIVIDE_UP(max(-corner.x, 0), window.dilation_x);
  const int bottom = DIVIDE_UP(max(input.height - corner.y, 0), window.dilation_y);
  const int right = DIVIDE_UP(max(input.width - corner.x, 0), window.dilation_x);
  const Taps taps = {top, left, max(min(bottom, window.height) - top, 0),
                     max(min(right, window.width) - left, 0)};
  return taps;
}
