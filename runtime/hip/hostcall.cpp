#include "hostcall.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <set>
#include <vector>

#include "../common/bytes.hpp"
#include "../common/unmodelled.hpp"
#include "api.hpp"
#include "printf.hpp"

namespace rocsmith {
namespace {

// Each wave that has started can hold one, and the simulator starts no more waves than this.
constexpr uint64_t kPackets = 16384;
constexpr uint64_t kHeapBytes = 128 << 10;

enum Service : uint32_t { kPrintf = 2, kDeviceMemory = 3 };

// One lane's request. The answer replaces its first words.
using Slot = std::array<uint64_t, 8>;

struct PacketHeader {
  uint64_t next;
  uint64_t active_lanes;
  uint32_t service;
  std::atomic<uint32_t> is_waiting;
};

// A link is a packet's index, plus a multiple of `kPackets` so that it is never null.
struct HostcallBuffer {
  PacketHeader* headers_address;
  std::array<Slot, 64>* payloads_address;
  uint64_t* doorbell_address;
  uint64_t first_free;
  std::atomic<uint64_t> first_ready;
  uint64_t index_mask;

  // A signal without a mailbox, so that a wave only adds to it and raises no interrupt.
  alignas(64) std::array<uint64_t, 8> doorbell;
  std::array<PacketHeader, kPackets> headers;
  std::array<std::array<Slot, 64>, kPackets> payloads;
};

// Makes every packet free.
void clear(HostcallBuffer& buffer) {
  buffer.doorbell = {};
  buffer.first_ready = 0;
  buffer.first_free = kPackets;
  for (uint64_t i = 0; i + 1 < kPackets; ++i) buffer.headers[i].next = kPackets + i + 1;
}

HostcallBuffer* make_buffer() {
  auto* buffer = static_cast<HostcallBuffer*>(
      pointer_to(allocate_on_host(sizeof(HostcallBuffer), "the hostcall buffer")));
  buffer->headers_address = buffer->headers.data();
  buffer->payloads_address = buffer->payloads.data();
  buffer->doorbell_address = buffer->doorbell.data();
  buffer->index_mask = kPackets - 1;
  clear(*buffer);
  return buffer;
}

// The messages that have begun and not ended, by ID.
struct PartialMessages : std::map<uint64_t, std::vector<uint64_t>> {};

// A message comes in pieces of up to seven words, each after a word that describes it.
void serve_printf(Slot& slot) {
  constexpr uint64_t kBegins = 1, kEnds = 2, kLengthShift = 5, kIdShift = 8;
  if ((slot[0] & kBegins) != 0) slot[0] = (fresh_id() << kIdShift) | (slot[0] & 0xff & ~kBegins);
  const uint64_t id = slot[0] >> kIdShift;
  std::vector<uint64_t>& message = the<PartialMessages>()[id];
  message.insert(message.end(), slot.begin() + 1,
                 slot.begin() + 1 + ((slot[0] >> kLengthShift) & 7));
  if ((slot[0] & kEnds) == 0) return;
  slot[0] = print_message(message);
  the<PartialMessages>().erase(id);
}

// What kernels have allocated.
struct HeapBlocks : std::set<uint64_t> {};

// The request is an address to free, or else null and a size.
void serve_memory(Slot& slot, int device) {
  if (slot[0] != 0) {
    if (the<HeapBlocks>().erase(slot[0]) == 1) {
      ask(Request::kFree, {slot[0]});
    } else {
      say(("a kernel frees " + hex(slot[0]) + ", which it did not allocate").c_str());
    }
    return;
  }
  try {
    slot[0] = allocate_on_gpu(device, slot[1], "memory from a kernel's malloc");
    the<HeapBlocks>().insert(slot[0]);
  } catch (const Failure& failure) {
    // Then the kernel gets null.
    if (failure.code != hipErrorOutOfMemory) throw;
  }
}

void serve_lane(uint32_t service, Slot& slot, int device) {
  if (service == kPrintf) return serve_printf(slot);
  if (service == kDeviceMemory) return serve_memory(slot, device);
  // The kernel is left waiting, so the GPU is of no further use.
  poison(hipErrorLaunchFailure);
  unmodelled("a kernel that calls the host's service " + std::to_string(service));
}

// Tells whether there was a packet to answer.
bool serve_packets(HostcallBuffer& buffer, int device) {
  // The list has the latest first. A kernel that writes astray could make it a circle.
  std::vector<uint64_t> ready;
  uint64_t link = buffer.first_ready.exchange(0);
  for (; link != 0 && ready.size() < kPackets; link = buffer.headers[ready.back()].next) {
    ready.push_back(link % kPackets);
  }
  for (auto index = ready.rbegin(); index != ready.rend(); ++index) {
    PacketHeader& header = buffer.headers[*index];
    for (uint64_t lanes = header.active_lanes; lanes != 0; lanes &= lanes - 1) {
      serve_lane(header.service, buffer.payloads[*index][__builtin_ctzll(lanes)], device);
    }
    header.is_waiting = 0;
  }
  return !ready.empty();
}

}  // namespace

uint64_t hostcall_buffer() {
  // Launches run one at a time, so all devices can have the same one.
  static const uint64_t address = address_of(make_buffer());
  return address;
}

uint64_t heap_of(int device) {
  // All zeros is an empty heap, which asks the host for each slab.
  struct Heaps : std::map<int, uint64_t> {};
  uint64_t& heap = the<Heaps>()[device];
  if (heap == 0) heap = allocate_on_host(kHeapBytes, "the bookkeeping of malloc");
  return heap;
}

void run_with_hostcalls(const Launch& launch, int device) {
  auto& buffer = *static_cast<HostcallBuffer*>(pointer_to(launch.hostcall_buffer));
  BackgroundLaunch running(launch);
  Backoff backoff;
  while (!running.has_finished(backoff.next())) {
    if (serve_packets(buffer, device)) backoff = {};
  }
  // `rocsmith test` lets a program go on after a fault, whose waves may still hold packets.
  if (buffer.doorbell != decltype(buffer.doorbell){}) clear(buffer);
}

}  // namespace rocsmith
