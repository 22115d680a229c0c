// Which jobs a workgroup does.
//
// A grid is small. It has fewer than 2^32 threads in x, and from gfx12 on at most 65,536 workgroups
// in y and z. rocBLAS does not check that, and neither does HIP.
#pragma once

#include "device.hpp"

namespace rocsmith {

// The row of a tile, its column and part of K, and its batch, all in plain order.
struct Job {
  u32 x, y, batch;
};

// What rocBLAS passes for `persistentKernel` with `persistentKernelAlongBatch`. The multipliers and
// shifts are for dividing by counts of tiles.
struct PersistentGrid {
  u32 rowsMultiplier, rowsShift;
  u32 workgroups;
  u32 batches, tilesMultiplier, tilesShift;
};

// The grid has a workgroup for each job. A solution's predicates turn down what does not fit one.
struct OneJob {
  static constexpr bool kPersistent = false;

  template <class Gemm, u32 Parts>
  ROCSMITH_INLINE static void run(const typename Gemm::Args& args, LdsBytes lds) {
    const Job job{u32(__ockl_get_group_id(0)), u32(__ockl_get_group_id(1)),
                  u32(__ockl_get_group_id(2))};
    Gemm::work(args, job, __ockl_get_local_id(0), lds);
  }
};

// The grid has only an x, which rocBLAS keeps below a bound, and its workgroups take the jobs in
// turns. That suits any size. Only a problem beyond the bound gives a workgroup a second job.
struct Persistent {
  static constexpr bool kPersistent = true;

  template <class Gemm, u32 Parts>
  ROCSMITH_INLINE static void run(const typename Gemm::Args& args, LdsBytes lds) {
    const u32 rows = args.tiles.row;
    const u32 columns = args.tiles.column * Parts;
    const u32 workgroups = args.persistent[0].workgroups;
    Job job{u32(__ockl_get_group_id(0)), 0, 0};
    u64 jobsLeft = (u64(rows) * columns * args.batches) - job.x;
#pragma nounroll
    while (true) {
      job.y += carry(job.x, rows);
      job.batch += carry(job.y, columns);
      Gemm::work(argumentsAfresh<typename Gemm::Args>(), job, afresh(u32(__ockl_get_local_id(0))),
                 lds);
      if (jobsLeft <= workgroups) return;
      jobsLeft -= workgroups;
      job.x += workgroups;
      // Other waves may still be reading this job's sums from LDS.
      ldsBarrier();
    }
  }

 private:
  // The kernel's arguments, which the compiler takes for new ones. Otherwise it works out all that
  // any job may need before the first, and holds that in registers.
  template <class Args>
  ROCSMITH_INLINE static const Args& argumentsAfresh() {
    auto address = u64(__builtin_amdgcn_kernarg_segment_ptr());
    asm volatile("" : "+s"(address));
    return *(const Args*)(const __attribute__((address_space(4))) Args*)address;
  }

  // Brings `digit` below `base`, and returns what that carries to the next digit.
  ROCSMITH_INLINE static u32 carry(u32& digit, u32 base) {
    if (digit < base) return 0;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): rocBLAS launches nothing for an empty D.
    const u32 quotient = __builtin_amdgcn_readfirstlane(i32(digit / base));
    digit -= quotient * base;
    return quotient;
  }
};

}  // namespace rocsmith
