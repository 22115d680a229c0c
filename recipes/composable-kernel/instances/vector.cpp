// One GEMM on vector instructions. K must be a multiple of 16 in f32, and of 32 in f16.
#include "instance.hpp"
// It needs what that includes.
#include "ck/tensor_operation/gpu/device/impl/device_gemm_dl.hpp"

namespace rocsmith::ck_gemm {
namespace {

namespace device = ck::tensor_operation::device;

// How many elements one dot product takes.
constexpr int kPack = 4 / sizeof(ELEMENT);

// Each sequence is over K, the tile, the row or column, and the pack.
template <bool AlongK>
struct Loads {
  using Each = std::conditional_t<AlongK, S<8, 1, 1, kPack>, S<2, 1, 4, kPack>>;
  using Threads = std::conditional_t<AlongK, S<2, 1, 128, 1>, S<8, 1, 32, 1>>;
  using Order = std::conditional_t<AlongK, S<1, 2, 0, 3>, S<0, 3, 1, 2>>;
  using Read = std::conditional_t<AlongK, S<4, 1, 1, kPack>, S<1, 1, 1, 1>>;
  using Written = std::conditional_t<AlongK, S<1, 1, 1, kPack>, S<1, 1, 4, kPack>>;
};
using A = Loads<LAYOUT::kAlongKInA>;
using B = Loads<LAYOUT::kAlongKInB>;

using Template =
    device::DeviceGemmDl<ELEMENT, ELEMENT, ELEMENT, float, LAYOUT::A, LAYOUT::B, Row, PassThrough,
                         PassThrough, PassThrough, device::GemmSpecialization::MNPadding, 256, 128,
                         128, 16, kPack, 4, 4, 1, S<8, 2>, S<8, 2>, A::Each, A::Threads, A::Order,
                         A::Order, A::Read, A::Order, A::Written, B::Each, B::Threads, B::Order,
                         B::Order, B::Read, B::Order, B::Written, S<0, 1, 2, 3, 4, 5>, 5, 1>;

// The template only asserts that K is whole packs, and otherwise would leave out the rest.
struct Instance : Template {
  bool IsSupportedArgument(const device::BaseArgument* call) override {
    const auto& it = dynamic_cast<const Argument&>(*call);
    return it.K_raw_ % kPack == 0 && Template::IsSupportedArgument(it);
  }
};

[[maybe_unused]] const bool kEnlisted = enlist(make<Instance>);

}  // namespace
}  // namespace rocsmith::ck_gemm
