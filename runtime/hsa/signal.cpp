#include "signal.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>

#include "api.hpp"

namespace rocsmith {
namespace {

using Value = std::atomic<hsa_signal_value_t>;

// Timeouts count the ticks of a 100 MHz clock.
using Ticks = std::chrono::duration<int64_t, std::ratio<1, 100'000'000>>;
constexpr uint64_t kLongestWait = uint64_t{1} << 50;

// This is not the stand-in's lock, so a thread that waits holds up no other.
struct Changes {
  std::mutex mutex;
  std::condition_variable announced;
};

// A signal's handle is the address of its value.
Value& value_of(hsa_signal_t signal) { return *static_cast<Value*>(pointer_to(signal.handle)); }

void announce_change() {
  const std::scoped_lock lock(the<Changes>().mutex);
  the<Changes>().announced.notify_all();
}

bool satisfies(hsa_signal_value_t value, hsa_signal_condition_t condition,
               hsa_signal_value_t other) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == other;
    case HSA_SIGNAL_CONDITION_NE:
      return value != other;
    case HSA_SIGNAL_CONDITION_LT:
      return value < other;
    default:
      return value >= other;
  }
}

}  // namespace

void count_down(hsa_signal_t signal) {
  if (signal.handle == 0) return;
  --value_of(signal);
  announce_change();
}

void wait_until(const std::function<bool()>& condition) {
  std::unique_lock lock(the<Changes>().mutex);
  the<Changes>().announced.wait(lock, condition);
}

}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_signal_create(hsa_signal_value_t initial, uint32_t /*consumer_count*/,
                               const hsa_agent_t* /*consumers*/, hsa_signal_t* signal) {
  return api([&] {
    require(signal != nullptr);
    signal->handle = address_of(new Value(initial));
  });
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  return api([&] {
    require(signal.handle != 0);
    delete &value_of(signal);
  });
}

hsa_signal_value_t hsa_signal_load_acquire(hsa_signal_t signal) { return value_of(signal); }

void hsa_signal_store_release(hsa_signal_t signal, hsa_signal_value_t value) {
  value_of(signal) = value;
  announce_change();
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_release(signal, value);
}

hsa_signal_value_t hsa_signal_wait_acquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                           hsa_signal_value_t other, uint64_t timeout,
                                           hsa_wait_state_t /*how*/) {
  hsa_signal_value_t seen = 0;
  std::unique_lock lock(the<Changes>().mutex);
  the<Changes>().announced.wait_for(lock, Ticks(std::min(timeout, kLongestWait)), [&] {
    seen = value_of(signal);
    return satisfies(seen, condition, other);
  });
  return seen;
}
