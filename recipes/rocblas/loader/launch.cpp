// The blocks are the ones that kernels/arguments.hpp declares.
#include "launch.hpp"

#include <algorithm>
#include <limits>
#include <random>

namespace rocsmith::loader {
namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u32 kHelperThreads = 256;

u64 divideUp(u64 number, u64 by) { return (number + by - 1) / by; }

class Block {
 public:
  explicit Block(const Call& call) : call_(call) {}

  void words(std::initializer_list<u64> values) {
    for (const u32 value : values) append(&value, sizeof value);
  }
  void longs(std::initializer_list<u64> values) {
    for (const u64 value : values) append(&value, sizeof value);
  }
  void scalar(const Scalar& value) { append(value.bytes.data(), call_.compute.bytes); }
  void strides(const Matrix& matrix) { words({matrix.leading, matrix.batchStride}); }

  // The least multiplier and shift that divide any 32-bit number by `divisor`. The multiplier's
  // 33rd bit travels as the shift's highest.
  void reciprocal(u64 divisor) {
    using u128 = __uint128_t;
    const u128 largest = ((u64{1} << 32) / divisor * divisor) - 1;
    for (u64 shift = 0;; ++shift) {
      const u128 power = u128{1} << (32 + shift);
      const u64 multiplier = (power + divisor - 1) / divisor;
      if (shift == 32 || ((u128{multiplier} * divisor) - power) * largest < power) {
        words({multiplier, shift | (multiplier >> 32 << 31)});
        return;
      }
    }
  }

  // The host applies the offset of a strided matrix, and the kernel that of an array's.
  void address(const Matrix& matrix, const DataType& type) {
    longs({matrix.address + (call_.strided ? matrix.offset * type.bytes : 0)});
  }
  void offsets(std::initializer_list<u64> values) {
    if (!call_.strided) longs(values);
  }

  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  void append(const void* value, std::size_t size) {
    const std::size_t alignment = std::min<std::size_t>(size, 8);
    bytes_.resize(divideUp(bytes_.size(), alignment) * alignment);
    const auto* first = static_cast<const std::byte*>(value);
    bytes_.insert(bytes_.end(), first, first + size);
  }

  const Call& call_;
  std::vector<std::byte> bytes_;
};

// Elements from the first of one batch to its last.
u64 span(const Matrix& matrix, char op, u64 rows, u64 columns) {
  if (op != 'N') std::swap(rows, columns);
  return ((std::max<u64>(columns, 1) - 1) * matrix.leading) + std::max<u64>(rows, 1);
}

// Workgroups start at different places in K, as many as K is long enough for.
u64 staggerMask(const Solution& solution, u64 k) {
  const u64 iterations = k / solution.depth / solution.parts;
  u64 places = solution.stagger;
  while (places > 1 && iterations < places << solution.staggerShift) places /= 2;
  return places - 1;
}

std::array<u64, 3> plainGrid(const Solution& solution, const Call& call) {
  return {divideUp(call.m, solution.tileM), divideUp(call.n, solution.tileN) * solution.parts,
          call.batches};
}

Launch multiply(const Solution& solution, const Call& call, const Gpu& gpu, u64 workspace) {
  const Matrix &a = call.matrixA, &b = call.matrixB, &c = call.matrixC, &d = call.matrixD;
  const Matrix sums = {workspace, 0, call.m, call.m * call.n};
  const bool split = solution.parts > 1;
  const u64 tilesM = divideUp(call.m, solution.tileM), tilesN = divideUp(call.n, solution.tileN);

  Block block(call);
  block.longs({span(a, call.opA, call.m, call.k), span(b, call.opB, call.k, call.n)});
  block.address(split ? sums : d, call.output);
  block.address(split ? sums : c, call.output);
  block.address(a, call.a);
  block.address(b, call.b);
  block.offsets({d.offset, c.offset, a.offset, b.offset});
  for (const Scalar& scalar : {call.alpha, call.beta}) {
    block.scalar(scalar);
    // An f16 is passed twice, to fill a word.
    if (call.compute.bytes == 2) block.scalar(scalar);
  }
  for (const Matrix& matrix : {split ? sums : d, split ? sums : c, a, b}) block.strides(matrix);
  block.words({call.m, call.n, call.batches, call.k});
  if (solution.stagger != 0) block.words({staggerMask(solution, call.k)});
  block.words({tilesM, tilesN});
  std::array<u64, 3> groups = plainGrid(solution, call);
  if (solution.persistent != 0) {
    const u64 jobs = groups[0] * groups[1] * groups[2];
    groups = {std::min(jobs, u64{solution.persistent} * gpu.computeUnits), 1, 1};
    block.reciprocal(tilesM);
    block.words({groups[0], call.batches});
    block.reciprocal(tilesM * tilesN);
  }
  if (solution.band > 1) {
    const u64 last = ((tilesN - 1) % solution.band) + 1;
    block.words({tilesN / solution.band, last, ((u64{1} << 31) / last) + 1});
  }
  if (call.stochasticRounding) block.words({std::random_device()()});
  block.words({0});
  return {solution.codeObject, solution.kernel, groups, solution.threads, block.take()};
}

// The folder has its helper kernels under the names that Tensile would launch. For f32 and f64
// those go by the number of parts, and by the size of D against that of the GPU.
std::string helperSuffix(u32 parts, const Call& call, const Gpu& gpu, u64& threads) {
  const bool isFloat = call.compute.name == "Float";
  if (!isFloat && call.compute.name != "Double") return "";
  const u64 resident = u64{gpu.computeUnits} * kHelperThreads;
  const bool pairs = threads > 2 * resident && call.m % 2 == 0;
  if (pairs) threads /= 2;
  const auto shares = [&](u32 count) {
    return (parts & (parts - 1)) == 0 && parts >= 32 * count && threads * count <= resident;
  };
  u32 sharing = shares(4) ? 4 : 1;
  if (sharing == 1 && !isFloat && shares(2)) sharing = 2;
  threads *= sharing;
  const u32 unroll = 16 * sharing;
  return std::to_string(((parts - 1) % unroll) + 1) +
         (parts > unroll ? "_mod" + std::to_string(unroll) : "") + (pairs ? "_VW2" : "") +
         (sharing > 1 ? "_R" + std::to_string(sharing) : "");
}

// Adds up the parts of a split K, and applies alpha and beta.
Launch reduce(const Solution& solution, const Call& call, const Gpu& gpu, u64 workspace) {
  Block block(call);
  block.address(call.matrixD, call.output);
  block.longs({workspace});
  block.address(call.matrixC, call.output);
  block.offsets({call.matrixD.offset, call.matrixC.offset});
  block.scalar(call.alpha);
  block.scalar(call.beta);
  block.strides(call.matrixD);
  block.words({call.m, call.m * call.n});
  block.strides(call.matrixC);
  block.words({call.m, call.n, call.batches, solution.parts});

  u64 threads = call.m * call.n * call.batches;
  const std::string kernel = "Cijk_" + std::string(call.output.letters) +
                             (call.strided ? "" : "_GB") + "_PostGSU" +
                             helperSuffix(solution.parts, call, gpu, threads);
  const std::string file = "Kernels.so-000-" + std::string(gpu.processor) + ".hsaco";
  return {file, kernel, {divideUp(threads, kHelperThreads), 1, 1}, kHelperThreads, block.take()};
}

constexpr Matrix Call::* kMatrices[] = {&Call::matrixA, &Call::matrixB, &Call::matrixC,
                                        &Call::matrixD};

// A kernel takes batch strides of 32 bits. A negative one has its high bits set.
bool batchesAreFarApart(const Call& call) {
  return call.strided && std::any_of(std::begin(kMatrices), std::end(kMatrices), [&](auto matrix) {
           return (call.*matrix).batchStride > std::numeric_limits<u32>::max();
         });
}

}  // namespace

bool Solution::fitsGrid(const Call& call) const {
  constexpr u64 kMostThreads = std::numeric_limits<u32>::max();
  if (parts > 1 && call.m * call.n * call.batches > kMostThreads - kHelperThreads) return false;
  if (persistent != 0) return true;
  const auto [x, y, z] = plainGrid(*this, call);
  return x * threads <= kMostThreads && y <= mostGroupsYZ && z <= mostGroupsYZ;
}

std::vector<Launch> launches(const Solution& solution, const Call& call, const Gpu& gpu,
                             u64 workspace) {
  std::vector<Launch> all;
  if (call.m == 0 || call.n == 0) return all;
  Call part = call;
  if (batchesAreFarApart(call)) part.batches = 1;
  for (u64 done = 0; done < call.batches; done += part.batches) {
    all.push_back(multiply(solution, part, gpu, workspace));
    if (solution.parts > 1) all.push_back(reduce(solution, part, gpu, workspace));
    for (const auto matrix : kMatrices) (part.*matrix).offset += (part.*matrix).batchStride;
  }
  return all;
}

}  // namespace rocsmith::loader
