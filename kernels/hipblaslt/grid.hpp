// Which problem, and which of its jobs, a workgroup has.
#pragma once

#include "arguments.hpp"

namespace rocsmith::hipblaslt {

// Both are the same in every lane.
ROCSMITH_INLINE u32 quotient(u32 dividend, u32 divisor) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an empty D has no workgroup.
  return __builtin_amdgcn_readfirstlane(i32(dividend / divisor));
}

// The job with this number, in plain order.
ROCSMITH_INLINE Job jobNumbered(u32 number, Tile tiles, u32 parts) {
  const u32 rest = quotient(number, tiles.row);
  const u32 batch = quotient(rest, tiles.column * parts);
  return {number - (rest * tiles.row), rest - (batch * tiles.column * parts), batch};
}

// The job of a single problem's workgroup. Its grid has a y and a z only on gfx12.
ROCSMITH_INLINE Job jobOfWorkgroup([[maybe_unused]] Tile tiles, [[maybe_unused]] u32 parts) {
  const auto x = u32(__ockl_get_group_id(0));
#ifdef __GFX12__
  return {x, u32(__ockl_get_group_id(1)), u32(__ockl_get_group_id(2))};
#else
  return jobNumbered(x, tiles, parts);
#endif
}

ROCSMITH_INLINE u32 workgroupsInGrid(const Header& header, [[maybe_unused]] Tile tiles,
                                     [[maybe_unused]] u32 batches) {
#ifdef __GFX12__
  return header.workgroups * tiles.column * batches;
#else
  return header.workgroups;
#endif
}

// As the walks in walk.hpp, in bands of so many columns; or rows, if `band` is negative.
ROCSMITH_INLINE Tile tileInBands(Tile plain, Tile tiles, i32 band) {
  const u32 widest = least(band < 0 ? -band : band, kWidestBand);
  if (widest <= 1) return plain;
  const u32 across = band < 0 ? tiles.row : tiles.column;
  const u32 along = band < 0 ? tiles.column : tiles.row;
  const u32 number = (plain.column * tiles.row) + plain.row;
  const u32 first = quotient(number, along * widest) * widest;
  const u32 width = least(across - first, widest);
  const u32 within = number - (first * along);
  const u32 step = quotient(within, width);
  const u32 line = first + within - (step * width);
  return band < 0 ? Tile{line, step} : Tile{step, line};
}

template <class T>
ROCSMITH_INLINE const T& constantAt(u64 address) {
  // The constant address space makes its loads scalar.
  return *(const T*)(const __attribute__((address_space(4))) T*)address;
}

// The problems of a group.
class Group {
  using Member = Problem<f32, Form::Grouped>;

 public:
  ROCSMITH_INLINE explicit Group(const GroupArguments& args)
      : areUsers_(args.header.areUsers()),
        first_(args.problems + (areUsers_ ? 0 : args.header.problems() * sizeof(u32))) {}

  // Both kinds of problem begin alike, up to alpha.
  ROCSMITH_INLINE const Member& start(u32 index) const {
    return constantAt<Member>(address(index));
  }

  ROCSMITH_INLINE Member whole(u32 index) const {
    Member member = start(index);
    if (areUsers_) {
      const auto& users = constantAt<UsersProblem>(address(index));
      member.beta = users.beta[0];
      member.alphaVector = users.alphaVector;
      member.bias[0] = users.bias;
      member.biasLayout[0] = users.biasLayout;
      member.activation = users.activation;
    }
    return member;
  }

 private:
  ROCSMITH_INLINE u64 address(u32 index) const {
    return first_ + (index * (areUsers_ ? sizeof(UsersProblem) : sizeof(Member)));
  }

  bool areUsers_;
  u64 first_;
};

}  // namespace rocsmith::hipblaslt
