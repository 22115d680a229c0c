// One GEMM on matrix instructions. SIZES is `Any`, or `Even` for wider tiles and loads.
#include "instance.hpp"
// It needs what that includes.
#include "ck/tensor_operation/gpu/device/impl/device_gemm_xdl_cshuffle.hpp"

namespace rocsmith::ck_gemm {
namespace {

namespace device = ck::tensor_operation::device;

enum Sizes { Any, Even };
constexpr bool kEven = SIZES == Even;

// How many elements fill 16 bytes.
constexpr int kPack = 16 / sizeof(ELEMENT);
constexpr int kTile = kEven ? 128 : 64, kUnit = 16, kUnitsPerWave = kTile / kUnit / 2;
using Sum = std::conditional_t<std::is_same_v<ELEMENT, F64>, double, float>;

template <bool AlongK>
struct Loads {
  using Threads = S<4, 64, 1>;
  using Order = std::conditional_t<AlongK, S<1, 0, 2>, S<0, 2, 1>>;
  static constexpr int kDimension = AlongK ? 2 : 1;
  static constexpr int kWidest = AlongK ? kPack : 2, kWidth = kEven ? kWidest : 1;
};
using A = Loads<LAYOUT::kAlongKInA>;
using B = Loads<LAYOUT::kAlongKInB>;

using Instance = device::DeviceGemm_Xdl_CShuffle<
    LAYOUT::A, LAYOUT::B, Row, ELEMENT, ELEMENT, ELEMENT, Sum, ELEMENT, PassThrough, PassThrough,
    PassThrough, device::GemmSpecialization::MNKPadding, 1, 256, kTile, kTile, 4 * kPack, kPack,
    kPack, kUnit, kUnit, kUnitsPerWave, kUnitsPerWave, A::Threads, A::Order, A::Order,
    A::kDimension, A::kWidth, kPack, true, B::Threads, B::Order, B::Order, B::kDimension, B::kWidth,
    kPack, true, 1, 1, S<1, 32, 1, 8>, kEven ? std::min(kPack, 4) : 1>;

[[maybe_unused]] const bool kEnlisted = enlist(make<Instance>);

}  // namespace
}  // namespace rocsmith::ck_gemm
