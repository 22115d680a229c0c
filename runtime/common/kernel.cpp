#include "kernel.hpp"

#include <algorithm>

#include "transport.hpp"

namespace rocsmith {
namespace {

// In a reply, in place of the number of a launch that is still running.
constexpr uint64_t kFinished = 0;

uint64_t request_launch(const Launch& launch, bool in_background) {
  const auto& [size, workgroup] = launch.grid;
  std::vector<uint64_t> words = {launch.module, in_background ? 1U : 0U, launch.kernel.size()};
  words.insert(words.end(), size.begin(), size.end());
  words.insert(words.end(), workgroup.begin(), workgroup.end());
  words.insert(words.end(), {launch.dynamic_lds, launch.stack_bytes, launch.hostcall_buffer,
                             launch.heap, launch.grid_sync, launch.argument_block, launch.scratch});
  return ask(Request::kLaunch, words, launch.kernel + launch.arguments)[0];
}

}  // namespace

Resources resources_of(uint64_t module, const std::string& kernel) {
  const std::vector<uint64_t> n = ask(Request::kKernel, {module}, kernel);
  Resources resources{n[0], n[1],      n[2],      n[3],      n[4],       n[5],
                      n[6], n[7] != 0, n[8] != 0, n[9] != 0, n[10] != 0, {}};
  for (size_t i = 11; i + 1 < n.size(); i += 2) resources.arguments.push_back({n[i], n[i + 1]});
  return resources;
}

uint64_t Grid::workgroups() const {
  uint64_t count = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t side = (size[axis] + workgroup[axis] - 1) / workgroup[axis];
    if (__builtin_mul_overflow(count, side, &count)) return UINT64_MAX;
  }
  return count;
}

void run(const Launch& launch) { request_launch(launch, false); }

BackgroundLaunch::BackgroundLaunch(const Launch& launch) : number_(request_launch(launch, true)) {}

bool BackgroundLaunch::has_finished(std::chrono::microseconds patience) {
  if (number_ != kFinished) {
    number_ = ask(Request::kAwait, {number_, static_cast<uint64_t>(patience.count())})[0];
  }
  return number_ == kFinished;
}

std::chrono::microseconds Backoff::next() {
  return wait_ = std::min(wait_ * 3 / 2, std::chrono::microseconds(2000));
}

}  // namespace rocsmith
