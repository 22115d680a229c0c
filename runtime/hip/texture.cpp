// Textures of linear memory, which `tex1Dfetch` reads through a buffer resource with a format.
// The other kinds need image instructions, which the simulator lacks.
#include <algorithm>
#include <array>
#include <set>

#include "../common/bytes.hpp"
#include "api.hpp"

namespace rocsmith {
namespace {

constexpr uint64_t kTextureAlignment = 256;
// A kernel finds the buffer resource at the start of the object, and a sampler after it.
constexpr uint64_t kTextureObjectBytes = 80;

struct Textures : std::set<uint64_t> {};

// How each generation numbers a layout of channels. From generation 10 on that is the number for
// unsigned integers; signed ones and floats follow.
struct TexelLayout {
  int channels, bits;
  uint32_t gcn, generation_10, generation_11;
};

constexpr std::array<TexelLayout, 5> kTexelLayouts = {{
    {1, 8, 1, 5, 5},
    {1, 16, 2, 11, 11},
    {1, 32, 4, 20, 20},
    {2, 32, 11, 62, 48},
    {4, 32, 14, 75, 61},
}};

const TexelLayout& layout_of(const hipChannelFormatDesc& format) {
  const std::array<int, 4> bits = {format.x, format.y, format.z, format.w};
  const bool needs_no_conversion =
      format.f == hipChannelFormatKindFloat ? format.x == 32 : format.f != hipChannelFormatKindNone;
  for (const TexelLayout& layout : kTexelLayouts) {
    std::array<int, 4> its_bits{};
    std::fill_n(its_bits.begin(), layout.channels, layout.bits);
    if (needs_no_conversion && bits == its_bits) return layout;
  }
  unmodelled("that format of channels");
}

// The last word of the resource: where each channel goes, and the format.
uint32_t resource_flags(const TexelLayout& layout, hipChannelFormatKind kind, uint64_t generation) {
  constexpr uint32_t kFirstChannel = 4;
  uint32_t flags = 0;
  for (int channel = 0; channel < 4; ++channel) {
    // An absent channel reads as 0, or as 1 if it is the last.
    const uint32_t absent = channel == 3 ? 1 : 0;
    flags |= (channel < layout.channels ? kFirstChannel + channel : absent) << (3 * channel);
  }
  const bool is_signed = kind == hipChannelFormatKindSigned;
  const bool is_float = kind == hipChannelFormatKindFloat;
  if (generation <= 9) {
    const uint32_t number_format = 4 + (is_signed ? 1 : 0) + (is_float ? 3 : 0);
    return flags | (number_format << 12) | (layout.gcn << 15);
  }
  const uint32_t first = generation == 10 ? layout.generation_10 : layout.generation_11;
  return flags | ((first + (is_signed ? 1 : 0) + (is_float ? 2 : 0)) << 12);
}

void require_textures(const Gpu& device) {
  const std::string family = device.target_id.substr(0, 5);
  if (family == "gfx94" || family == "gfx95")
    fail(hipErrorNotSupported, "this GPU has no textures");
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

hipError_t hipCreateTextureObject(hipTextureObject_t* texture, const hipResourceDesc* memory,
                                  const hipTextureDesc* sampling, const hipResourceViewDesc* view) {
  return api([&] {
    const Gpu& device = gpu(current_device());
    require_textures(device);
    require(texture != nullptr && memory != nullptr && sampling != nullptr);
    if (memory->resType != hipResourceTypeLinear) unmodelled("memory that is not linear");
    if (sampling->readMode != hipReadModeElementType) unmodelled("normalised reads");
    const auto& [pointer, format, size] = memory->res.linear;
    const uint64_t address = address_of(pointer);
    require(view == nullptr && address != 0 && address % kTextureAlignment == 0);
    const TexelLayout& layout = layout_of(format);
    const uint32_t stride = layout.channels * layout.bits / 8;
    require(size / stride < UINT32_MAX);

    const uint64_t object = allocate_on_host(kTextureObjectBytes, "a texture object");
    *static_cast<std::array<uint32_t, 4>*>(pointer_to(object)) = {
        static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32) | (stride << 16),
        static_cast<uint32_t>(size / stride), resource_flags(layout, format.f, device.generation)};
    the<Textures>().insert(object);
    *texture = static_cast<hipTextureObject_t>(pointer_to(object));
  });
}

hipError_t hipDestroyTextureObject(hipTextureObject_t texture) {
  return api([&] {
    if (texture == nullptr) return;
    require(the<Textures>().erase(address_of(texture)) == 1);
    ask(Request::kFree, {address_of(texture)});
  });
}
