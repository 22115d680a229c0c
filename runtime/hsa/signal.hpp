// Signals. They live in this process, so a kernel cannot use them.
#pragma once

#include <hsa/hsa.h>

#include <functional>

namespace rocsmith {

// Subtracts one from a signal, as finished work does. The null signal is allowed.
void count_down(hsa_signal_t signal);

// Waits until `condition` holds. It is looked at again whenever any signal is written.
void wait_until(const std::function<bool()>& condition);

}  // namespace rocsmith
