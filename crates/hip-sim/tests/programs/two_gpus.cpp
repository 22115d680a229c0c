// `two_gpus FIRST` shows rocBLAS two GPUs: a made-up FIRST, and then the simulated one. It has
// rocBLAS start on the first, and exits with 0 if a GEMM on the second is right.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <array>
#include <cstdio>
#include <string>

// The name of a function's symbol, which a macro may change.
#define QUOTE(name) #name
#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, QUOTE(name)))

namespace {

const char* first_gpu = nullptr;
int current_device = 0;

rocblas_status multiply(rocblas_handle handle, rocblas_double_complex* matrices) {
  const rocblas_double_complex one{1, 0}, zero{0, 0};
  return rocblas_zgemm(handle, rocblas_operation_none, rocblas_operation_none, 2, 2, 2, &one,
                       matrices, 2, matrices, 2, &zero, matrices + 4, 2);
}

}  // namespace

// A program's own definitions come before those of its libraries.
hipError_t hipGetDeviceCount(int* count) {
  *count = 2;
  return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
  *device = current_device;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  current_device = device;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*device*/) {
  return REAL(hipDeviceGetAttribute)(value, attribute, 0);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  const hipError_t status = REAL(hipGetDeviceProperties)(properties, 0);
  if (device == 0) {
    std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", first_gpu);
#if HIP_VERSION_MAJOR < 6
    properties->gcnArch = std::stoi(first_gpu + 3);
#endif
  }
  return status;
}

int main(int /*count*/, char** arguments) {
  first_gpu = arguments[1];
  // Two complex matrices of 2 by 2, as real and imaginary parts.
  std::array<double, 16> host = {1, 0, 2, 0, 3, 0, 4, 0};
  rocblas_double_complex* matrices = nullptr;
  if (hipMalloc(&matrices, sizeof host) != hipSuccess ||
      hipMemcpy(matrices, host.data(), sizeof host, hipMemcpyHostToDevice) != hipSuccess) {
    return 2;
  }

  // This call fails, as the first GPU loads no code. rocBLAS has read its tables by then.
  rocblas_handle first = nullptr, second = nullptr;
  rocblas_create_handle(&first);
  multiply(first, matrices);

  current_device = 1;
  rocblas_create_handle(&second);
  const rocblas_status status = multiply(second, matrices);
  if (hipMemcpy(host.data(), matrices, sizeof host, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  std::printf("%s\n", rocblas_status_to_string(status));
  return status == rocblas_status_success && host[8] == 7 && host[14] == 22 ? 0 : 3;
}
