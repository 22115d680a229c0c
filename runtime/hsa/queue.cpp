// Queues. Each has a thread that does what a GPU's packet processor does, one packet at a time.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "../common/bytes.hpp"
#include "../common/unmodelled.hpp"
#include "api.hpp"
#include "executable.hpp"
#include "memory.hpp"
#include "signal.hpp"

namespace rocsmith {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

// The program sees the base class.
struct Queue : hsa_queue_t {
  uint64_t gpu = 0;
  std::vector<Packet> packets;
  std::atomic<uint64_t> write_index = 0;
  std::atomic<uint64_t> read_index = 0;
  std::atomic<bool> stopping = false;
  std::thread processor;
};

using Queues = std::map<const hsa_queue_t*, std::unique_ptr<Queue>>;

// The program passes a queue as const even to the calls that change its indexes.
Queue& queue_of(const hsa_queue_t* visible) {
  return *static_cast<Queue*>(pointer_to(address_of(visible)));
}

unsigned type_of(const Packet& packet) {
  return __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE) & 0xff;
}

// Runs one step of a dispatch under the lock. No call of the program's is there to return a
// failure, so that ends the process, as a fault on a GPU does.
template <typename Step>
void or_abort(Step step) {
  const hsa_status_t status = api(step, "a dispatch");
  if (status == HSA_STATUS_SUCCESS) return;
  const char* reason = "";
  hsa_status_string(status, &reason);
  if (status != HSA_STATUS_ERROR) say((std::string("a dispatch fails: ") + reason).c_str());
  std::fflush(stdout);
  std::abort();
}

// GCC moves all 64 lanes of a vector between stack slots even if it has set only a few. Its stacks
// are in global memory, where that would be a store of unwritten bytes, so they count as written.
void mark_stacks_written(Allocation stacks) {
  if (stacks.size != 0) Rows{stacks.start, stacks.size}.announce(stacks.size, 1, true);
}

// From GCC 13 on, libgomp allocates the stacks itself, and passes them in its arguments.
Allocation stacks_of_libgomp(uint64_t arguments) {
  constexpr uint64_t kStacksOffset = 40;
  const auto [start, size] = allocation_holding(arguments);
  const uint64_t field = arguments + kStacksOffset;
  if (field + sizeof(uint64_t) > start + size) return {};
  uint64_t stacks = 0;
  std::memcpy(&stacks, pointer_to(field), sizeof stacks);
  return allocation_holding(stacks);
}

// GCC 12 reaches its stacks by global address, so the waves' scratch memory gets such addresses.
uint64_t allocate_scratch(uint64_t gpu, const Launch& launch, const Resources& kernel) {
  const uint64_t bytes_each = std::max(launch.stack_bytes, kernel.scratch_bytes);
  if (bytes_each == 0) return 0;
  const uint64_t lanes = round_up(launch.grid.workgroup_size(), kernel.wave_size);
  uint64_t size = 0;
  require(!__builtin_mul_overflow(launch.grid.workgroups(), lanes * bytes_each, &size),
          HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const uint64_t start = allocate_on_gpu(gpu, size, "the waves' scratch memory");
  mark_stacks_written({start, size});
  return start;
}

Launch launch_of(const Packet& packet, uint64_t gpu) {
  if (type_of(packet) != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    unmodelled("a packet of type " + std::to_string(type_of(packet)));
  }
  const Symbol* symbol = find_kernel(packet.kernel_object);
  if (symbol == nullptr || !symbol->kernel || symbol->gpu != gpu) {
    throw Failure{HSA_STATUS_ERROR_INVALID_CODE_OBJECT};
  }
  const Resources& kernel = *symbol->kernel;
  const Grid grid{{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
                  {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z}};
  require(grid.workgroup_size() != 0 && packet.group_segment_size >= kernel.lds_bytes);
  Launch launch{symbol->module,
                symbol->kernel_name(),
                grid,
                packet.group_segment_size - kernel.lds_bytes,
                {}};
  launch.argument_block = address_of(packet.kernarg_address);
  launch.stack_bytes = packet.private_segment_size;
  launch.scratch = allocate_scratch(gpu, launch, kernel);
  mark_stacks_written(stacks_of_libgomp(launch.argument_block));
  return launch;
}

// The lock is free while the kernel runs, since that may wait for a thread that makes calls.
void dispatch(const Packet& packet, uint64_t gpu) {
  std::unique_ptr<BackgroundLaunch> running;
  uint64_t scratch = 0;
  or_abort([&] {
    const Launch launch = launch_of(packet, gpu);
    scratch = launch.scratch;
    running = std::make_unique<BackgroundLaunch>(launch);
  });
  Backoff backoff;
  for (bool finished = false; !finished;) {
    std::this_thread::sleep_for(backoff.next());
    or_abort([&] { finished = running->has_finished({}); });
  }
  if (scratch != 0) or_abort([&] { ask(Request::kFree, {scratch}); });
}

void process_packets(Queue& queue) {
  while (true) {
    Packet& slot = queue.packets[queue.read_index % queue.size];
    wait_until([&] { return queue.stopping || type_of(slot) != HSA_PACKET_TYPE_INVALID; });
    if (queue.stopping) return;
    const Packet packet = slot;
    slot.header = HSA_PACKET_TYPE_INVALID;
    ++queue.read_index;
    dispatch(packet, queue.gpu);
    count_down(packet.completion_signal);
  }
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (* /*on_error*/)(hsa_status_t, hsa_queue_t*, void*),
                              void* /*data*/, uint32_t /*scratch_bytes*/, uint32_t /*lds_bytes*/,
                              hsa_queue_t** out) {
  return api([&] {
    require(out != nullptr && __builtin_popcount(size) == 1 && size <= kLargestQueue);
    if (type > HSA_QUEUE_TYPE_SINGLE) unmodelled("a queue of type " + std::to_string(type));
    auto queue = std::make_unique<Queue>();
    queue->gpu = gpu_of(agent);
    Packet empty{};
    empty.header = HSA_PACKET_TYPE_INVALID;
    queue->packets.assign(size, empty);
    queue->type = type;
    queue->features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH;
    queue->base_address = queue->packets.data();
    queue->size = size;
    queue->id = fresh_id();
    continue_if(hsa_signal_create(0, 0, nullptr, &queue->doorbell_signal));
    queue->processor = std::thread(process_packets, std::ref(*queue));
    *out = queue.get();
    the<Queues>().emplace(*out, std::move(queue));
  });
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* visible) {
  Queues::node_type removed;
  const hsa_status_t status = api([&] {
    require(visible != nullptr);
    removed = the<Queues>().extract(visible);
    require(!removed.empty(), HSA_STATUS_ERROR_INVALID_QUEUE);
  });
  if (status != HSA_STATUS_SUCCESS) return status;
  // The thread needs the lock to finish its packet.
  Queue& queue = *removed.mapped();
  queue.stopping = true;
  hsa_signal_store_release(queue.doorbell_signal, 0);
  queue.processor.join();
  return hsa_signal_destroy(queue.doorbell_signal);
}

uint64_t hsa_queue_add_write_index_release(const hsa_queue_t* queue, uint64_t count) {
  return queue_of(queue).write_index.fetch_add(count);
}

uint64_t hsa_queue_load_read_index_acquire(const hsa_queue_t* queue) {
  return queue_of(queue).read_index;
}
