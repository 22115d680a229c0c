// Like the device libraries, this can be compiled for no processor, and then names the feature
// that its builtin needs.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define QUOTED(text) #text
#define NEEDS(feature) __attribute__((target(QUOTED(feature))))

#ifdef FEATURE
NEEDS(FEATURE)
#endif
float clamped_dot(half2 a, half2 b, float c) { return __builtin_amdgcn_fdot2(a, b, c, true); }
