// One of Composable Kernel's contraction instances. The recipe defines ELEMENT, FORM and LAYOUT.
#include "ck/library/tensor_operation_instance/gpu/contraction/device_contraction_instance.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"
#include "instance.hpp"

#define ROCSMITH_QUOTE(word) #word
#define ROCSMITH_TEXT(macro) ROCSMITH_QUOTE(macro)

namespace rocsmith::tensor {

// Composable Kernel's own two keep alpha and beta in f32, even for tensors in f64.
template <class T>
struct Bilinear {
  T alpha, beta;
  __host__ __device__ void operator()(T& d, const T& sum, const T& c) const {
    d = (alpha * sum) + (beta * c);
  }
};

template <class T>
struct Scale {
  T alpha, unused;
  __host__ __device__ void operator()(T& d, const T& sum) const { d = alpha * sum; }
};

namespace {

namespace lists = ck::tensor_operation::device::instance;

using Form = FORM<ELEMENT>;
constexpr bool kBilinear = std::is_same_v<Form, Bilinear<ELEMENT>>;
constexpr bool kDouble = std::is_same_v<ELEMENT, double>;
constexpr std::string_view kLayout = ROCSMITH_TEXT(LAYOUT);

template <
    template <class, class, class, class, class, class, class, class, class, class, int> class List,
    std::size_t Index>
using Entry = std::type_identity<std::tuple_element_t<
    Index, List<ELEMENT, ELEMENT, ELEMENT, ELEMENT,
                std::conditional_t<kBilinear, ck::Tuple<ELEMENT>, ck::Tuple<>>, ELEMENT, ELEMENT,
                lists::PassThrough, lists::PassThrough, Form, kModes>>>;

// From each list, a tile of 128 by 64. In f32 those move four elements at once, and `any` is the
// entry that moves one. In f64 they all move one.
template <class T>
auto choose() {
  if constexpr (std::is_same_v<T, double>) {
    if constexpr (kLayout == "kk") return Entry<lists::device_contraction_f64_kk_instance, 4>();
    if constexpr (kLayout == "kn") return Entry<lists::device_contraction_f64_kn_instance, 6>();
    if constexpr (kLayout == "mk") return Entry<lists::device_contraction_f64_mk_instance, 6>();
    if constexpr (kLayout == "mn") return Entry<lists::device_contraction_f64_mn_instance, 6>();
  } else {
    if constexpr (kLayout == "any") return Entry<lists::device_contraction_kk_instance, 15>();
    if constexpr (kLayout == "kk") return Entry<lists::device_contraction_kk_instance, 7>();
    if constexpr (kLayout == "kn") return Entry<lists::device_contraction_kn_instance, 12>();
    if constexpr (kLayout == "mk") return Entry<lists::device_contraction_mk_instance, 12>();
    if constexpr (kLayout == "mn") return Entry<lists::device_contraction_mn_instance, 12>();
  }
}
using Contraction = decltype(choose<ELEMENT>())::type;

// A list with what belongs to C, if the form has a C.
template <class T>
std::array<T, kBilinear ? 1 : 0> ofC(const T& value) {
  std::array<T, kBilinear ? 1 : 0> list{};
  list.fill(value);
  return list;
}

auto argument(const Shapes& it, const Operands& operands) {
  const Form form = {static_cast<ELEMENT>(operands.alpha), static_cast<ELEMENT>(operands.beta)};
  return Contraction::MakeArgument(
      operands.a, operands.b, ofC(operands.c), operands.d, it.a.extents, it.a.strides, it.b.extents,
      it.b.strides, ofC(it.c.extents), ofC(it.c.strides), it.d.extents, it.d.strides, {}, {}, form);
}

bool takes(const Shapes& shapes) { return Contraction::IsSupportedArgument(argument(shapes, {})); }

void run(const Shapes& shapes, const Operands& operands, hipStream_t stream) {
  Contraction::MakeInvoker().Run(argument(shapes, operands), StreamConfig{stream});
}

[[gnu::constructor]] void enlist() {
  static const std::string name = std::string(kBilinear ? "bilinear " : "scale ") +
                                  (kDouble ? "f64 " : "f32 ") + std::string(kLayout);
  instances().push_back({name.c_str(), kDouble, kBilinear, kLayout, takes, run});
}

}  // namespace
}  // namespace rocsmith::tensor
