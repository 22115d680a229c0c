// D += alpha * A * B for gfx1100, a thread for each element of a tile of 8 by 8.

// Sets v[low:high] to the address of element `first + lines * leading` in this workgroup's batch.
.macro address low, high, base_low, base_high, first, lines, leading, stride
  v_mov_b32 v\low, \first
  v_mov_b32 v\high, 0
  v_mad_u64_u32 v[\low:\high], null, \lines, \leading, v[\low:\high]
  v_mad_u64_u32 v[\low:\high], null, s4, \stride, v[\low:\high]
  v_lshlrev_b64 v[\low:\high], 3, v[\low:\high]
  v_add_co_u32 v\low, vcc_lo, \base_low, v\low
  v_add_co_ci_u32 v\high, vcc_lo, \base_high, v\high, vcc_lo
.endm

  .text
  .globl plain_dgemm
  .p2align 8
  .type plain_dgemm,@function
plain_dgemm:
  s_load_b256 s[8:15], s[0:1], 16   // D, C, A and B
  s_load_b64 s[6:7], s[0:1], 48     // alpha
  s_load_b256 s[16:23], s[0:1], 64  // their strides
  s_load_b32 s5, s[0:1], 108        // K
  v_bfe_u32 v1, v0, 3, 3
  v_and_b32 v0, 7, v0
  v_lshl_add_u32 v0, s2, 3, v0      // the row
  v_lshl_add_u32 v1, s3, 3, v1      // the column
  s_waitcnt lgkmcnt(0)
  address 2, 3, s8, s9, v0, v1, s16, s17       // in D
  address 10, 11, s12, s13, v0, 0, s20, s21    // in A
  address 12, 13, s14, s15, 0, v1, s22, s23    // in B
  global_load_b64 v[4:5], v[2:3], off
  s_branch .Ltest
.Lstep:
  global_load_b64 v[6:7], v[10:11], off
  global_load_b64 v[8:9], v[12:13], off
  v_mad_u64_u32 v[10:11], null, 8, s20, v[10:11]
  v_mad_u64_u32 v[12:13], null, 8, 1, v[12:13]
  s_sub_u32 s5, s5, 1
  s_waitcnt vmcnt(0)
  v_mul_f64 v[6:7], s[6:7], v[6:7]
  v_fma_f64 v[4:5], v[6:7], v[8:9], v[4:5]
.Ltest:
  s_cmp_lg_u32 s5, 0
  s_cbranch_scc1 .Lstep
  s_waitcnt vmcnt(0)
  global_store_b64 v[2:3], v[4:5], off
  s_endpgm
  .size plain_dgemm, . - plain_dgemm

  .rodata
  .p2align 6
  .amdhsa_kernel plain_dgemm
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_system_sgpr_workgroup_id_y 1
    .amdhsa_system_sgpr_workgroup_id_z 1
    .amdhsa_wavefront_size32 1
    .amdhsa_kernarg_size 112
    .amdhsa_next_free_vgpr 14
    .amdhsa_next_free_sgpr 24
  .end_amdhsa_kernel

  .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: plain_dgemm
    .symbol: plain_dgemm.kd
    .args: [{.offset: 0, .size: 112, .value_kind: by_value}]
    .kernarg_segment_size: 112
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 64
    .wavefront_size: 32
    .sgpr_count: 24
    .vgpr_count: 14
  .end_amdgpu_metadata
