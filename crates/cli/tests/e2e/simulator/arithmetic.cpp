// Expressions that are compiled both for the GPU and for the host, whose results must agree.

using u32 = unsigned;
using u64 = unsigned long;
using u16 = unsigned short;
using f16 = _Float16;
using f16x2 = f16 __attribute__((ext_vector_type(2)));
using u32x16 = u32 __attribute__((ext_vector_type(16)));
using u16x2 = u16 __attribute__((ext_vector_type(2)));

#ifdef __HIP__
#define DEVICE __attribute__((device))
#else
#define DEVICE
#endif
#define INLINE DEVICE __attribute__((always_inline)) inline

namespace {

constexpr u32 kInputs = 6;
constexpr u32 kOutputs = 256;

template <class To, class From>
INLINE To as(From value) {
  return __builtin_bit_cast(To, value);
}

class Results {
 public:
  INLINE explicit Results(u32* first) : next_(first) {}

  template <class... T>
  INLINE void operator()(T... values) {
    (put(values), ...);
  }

 private:
  // Which NaN comes out is the machine's own business.
  template <class T>
  INLINE void put(T value) {
    if constexpr (__is_same(T, f16)) {
      put(float(value));
    } else if constexpr (__is_same(T, float)) {
      put(__builtin_isnan(value) ? ~0U : as<u32>(value));
    } else if constexpr (__is_same(T, double)) {
      put(__builtin_isnan(value) ? ~0UL : as<u64>(value));
    } else {
      *next_++ = u32(value);
      if constexpr (sizeof(T) == 8) *next_++ = u32(value >> 32);
    }
  }

  u32* next_;
};

template <class U, class S>
INLINE void integers(U a, U b, U c, Results& out) {
  const S x = S(a);
  const S y = S(b);
  const u32 by = c % (8 * sizeof(U));
  const U divisor = U(b >> by) | 1;
  const S signedDivisor = S(y >> by & ~1) | 2;
  out(U(a + b), U(a - b + c), U((1UL * a * b) + c), U(a / divisor), S(x % signedDivisor));
  out(U(a << by), U(a >> by), S(x >> by), U((a & b) | (~a & c)), U(a ^ b ^ c), U(~(a | b)));
  out(a < b ? a : b, x > y ? x : y, a >= c, x <= y, a == b, x < 0 ? U(-a) : a, U(a >> 3 & 0x7f));
  out(__builtin_popcountg(a), __builtin_clzg(a, -1), __builtin_ctzg(a, -1));
  out(__builtin_elementwise_add_sat(a, b), __builtin_elementwise_sub_sat(x, y));
  out(float(a), float(x), double(a), double(x), S((signed char)(a >> 8)));
}

template <class F>
INLINE void floats(F a, F b, F c, Results& out) {
  out(F(a + b), F(a - c), F(-a * b), F(a / b), F(b / c), __builtin_elementwise_fma(a, b, -c));
  out(a < b, a >= c, !(a <= b), a == b, __builtin_isinf(a), __builtin_isnormal(b));
  out(__builtin_elementwise_floor(a), __builtin_elementwise_ceil(b),
      __builtin_elementwise_trunc(c));
  out(__builtin_elementwise_roundeven(a), float(a));
  // clang 21 miscompiles this for f16s in the upper halves of registers.
  if constexpr (!__is_same(F, f16)) out(__builtin_elementwise_copysign(a, b));
  out(__builtin_elementwise_sqrt(__builtin_elementwise_abs(a)), double(b));
  out(__builtin_elementwise_abs(a) < 1000 ? int(a) : 0);
}

INLINE void mixed(u32 a, u32 b, u32 c, Results& out) {
  out(u64(a) * b >> 32, long(int(a)) * int(b), (a & 0xffffff) * (b >> 8), __builtin_bswap32(a));
  out(__builtin_rotateleft32(a, b), __builtin_bitreverse32(c), (a << 16) | (b >> 16));
  const auto x = as<f16x2>(a);
  const auto y = as<f16x2>(b);
  const f16x2 packed = __builtin_elementwise_fma(x, y.yx, -as<f16x2>(c)) * x.xx;
  out(f16(packed.x), f16(packed.y), f16(as<float>(a)), as<u32>((as<u16x2>(a) * as<u16x2>(b)) >> 3));
  out(__builtin_fmaf(float(x.y), float(y.x), as<float>(c)));
  out(__builtin_ldexpf(as<float>(a), int(b) >> 24));
}

// On the GPU this array stays in registers, which a scalar index chooses among.
INLINE void indexed(const u32 (&in)[kInputs], Results& out) {
  u32x16 table;
  for (u32 i = 0; i < 16; ++i) table[i] = in[i % kInputs] * (i + 1);
  table[in[0] % 16] = in[1];
  out(u32(table[in[2] % 16]), u32(table[in[3] % 16]));
}

// Where registers have halves of their own, this swaps two of them.
INLINE void swapped(f16 a, f16 b, u32 count, Results& out) {
  for (u32 i = 0; i < count % 4; ++i) {
    const f16 first = a;
    a = b;
    b = first;
  }
  out(f16(a - b));
}

// On the GPU this is a real call, with a stack.
DEVICE __attribute__((noinline)) u32 shuffled(u32 seed) {
  u32 table[61];
  for (u32& slot : table) slot = seed = (seed * 69069) + 1;
  return table[table[seed % 61] % 61];
}

INLINE void evaluate(const u32* inputs, u32* outputs, u32 row) {
  u32 in[kInputs];
  for (u32 i = 0; i < kInputs; ++i) in[i] = inputs[(row * kInputs) + i];
  const u64 wide[] = {u64(in[0]) << 32 | in[3], u64(in[1]) << 32 | in[4], u64(in[2]) << 32 | in[5]};
  Results out(outputs + (u64(row) * kOutputs));
  integers<u16, short>(in[0], in[1], in[2], out);
  integers<u32, int>(in[0], in[1], in[2], out);
  integers<u64, long>(wide[0], wide[1], wide[2], out);
  floats(as<f16>(u16(in[0] >> 16)), as<f16>(u16(in[1] >> 16)), as<f16>(u16(in[2] >> 16)), out);
  floats(as<float>(in[0]), as<float>(in[1]), as<float>(in[2]), out);
  floats(as<double>(wide[0]), as<double>(wide[1]), as<double>(wide[2]), out);
  mixed(in[0], in[1], in[2], out);
  indexed(in, out);
  swapped(as<f16>(u16(in[0])), as<f16>(u16(in[1])), in[2], out);
  out(shuffled(in[0]));
}

}  // namespace

#ifdef __HIP__
// One row for each lane, which makes vector instructions.
extern "C" __attribute__((global)) void by_lane(const u32* __restrict inputs, u32* __restrict out) {
  evaluate(inputs, out,
           (__builtin_amdgcn_workgroup_id_x() * 64) + __builtin_amdgcn_workitem_id_x());
}

// One row for each workgroup, which makes scalar ones where there are any.
extern "C" __attribute__((global)) void by_wave(const u32* __restrict inputs, u32* __restrict out) {
  evaluate(inputs, out, __builtin_amdgcn_workgroup_id_x());
}
#else
extern "C" long read(int file, void* bytes, u64 size);
extern "C" long write(int file, const void* bytes, u64 size);

int main() {
  for (u32 inputs[kInputs]; read(0, inputs, sizeof(inputs)) == sizeof(inputs);) {
    u32 outputs[kOutputs] = {};
    evaluate(inputs, outputs, 0);
    if (write(1, outputs, sizeof(outputs)) != sizeof(outputs)) return 1;
  }
}
#endif
