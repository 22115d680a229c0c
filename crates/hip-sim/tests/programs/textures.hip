// Textures of linear memory. A fetch beyond the end gives zero.
#include "check.hpp"

namespace {

__global__ void fetch(int* out, hipTextureObject_t bytes, hipTextureObject_t pairs) {
  const int i = static_cast<int>(threadIdx.x);
  out[i] = tex1Dfetch<char>(bytes, i);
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
  int* memory = upload({0x0305ff, 20, 30, 40});
  int* out = upload(Ints(6));
  hipTextureObject_t bytes, pairs;
  FAILS(hipErrorInvalidValue, create(&bytes, memory + 1, 2, hipCreateChannelDesc<char>()));
  OK(create(&bytes, memory, 2, hipCreateChannelDesc<char>()));
  OK(create(&pairs, memory, 16, hipCreateChannelDesc<int2>()));
  fetch<<<1, 3>>>(out, bytes, pairs);
  CHECK(download(out, 6) == Ints{-1, 5, 0, 20, 40, 0});
  OK(hipDestroyTextureObject(bytes));
  OK(hipDestroyTextureObject(pairs));
}
