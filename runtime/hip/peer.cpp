// Peer access. Every GPU can be given access to every other, and a kernel faults without it.
#include <set>

#include "api.hpp"

namespace rocsmith {
namespace {

// Pairs of a device and a peer whose memory it can reach.
struct Peers : std::set<std::pair<int, int>> {};

void set_peer_access(int peer, bool allowed) {
  const int device = current_device();
  require_device(peer);
  require(peer != device, hipErrorInvalidDevice);
  if (allowed) {
    require(the<Peers>().insert({device, peer}).second, hipErrorPeerAccessAlreadyEnabled);
  } else {
    require(the<Peers>().erase({device, peer}) == 1, hipErrorPeerAccessNotEnabled);
  }
  ask(Request::kPeer,
      {static_cast<uint64_t>(device), static_cast<uint64_t>(peer), allowed ? 1U : 0U});
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return api([&] {
    require(can != nullptr);
    // HIP answers for a device and itself before it looks at the numbers.
    if (device != peer) {
      require_device(device);
      require_device(peer);
    }
    put(can, device != peer);
  });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return api([&] {
    require(flags == 0);
    set_peer_access(peer, true);
  });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  return api([&] { set_peer_access(peer, false); });
}
