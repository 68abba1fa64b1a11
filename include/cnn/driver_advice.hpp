#pragma once

#pragma GCC visibility push(default)
namespace cnn {

/// What a user can try if the driver of a device in use ends the process, as a sentence, or else an
/// empty text. A signal handler may call it.
const char* advice_on_driver_crash() noexcept;

/// Has `action` called whenever a device is chosen. Its driver has then set any signal handlers of
/// its own, which a program may want to replace.
void call_on_choosing_device(void (*action)());

}  // namespace cnn
#pragma GCC visibility pop
