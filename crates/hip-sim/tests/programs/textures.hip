// Textures of linear memory. A fetch beyond the end gives zero.
#include "check.hpp"

namespace {

__global__ void fetch(int* out, hipTextureObject_t shorts, hipTextureObject_t pairs) {
  const int i = static_cast<int>(threadIdx.x);
  out[i] = tex1Dfetch<short>(shorts, i);
  out[3 + i] = tex1Dfetch<int2>(pairs, i).y;
}

hipError_t create(hipTextureObject_t* texture, void* memory, size_t size,
                  hipChannelFormatDesc format) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {memory, format, size};
  const hipTextureDesc sampling{};
  return hipCreateTextureObject(texture, &resource, &sampling, nullptr);
}

}  // namespace

int main() {
  int* memory = upload({0x5ffff, 20, 30, 40});
  int* out = upload(Ints(6));
  hipTextureObject_t shorts, pairs;
  FAILS(hipErrorInvalidValue, create(&shorts, memory + 1, 4, hipCreateChannelDesc<short>()));
  OK(create(&shorts, memory, 4, hipCreateChannelDesc<short>()));
  OK(create(&pairs, memory, 16, hipCreateChannelDesc<int2>()));
  fetch<<<1, 3>>>(out, shorts, pairs);
  CHECK(download(out, 6) == Ints{-1, 5, 0, 20, 40, 0});
  OK(hipDestroyTextureObject(shorts));
  OK(hipDestroyTextureObject(pairs));
}
