// Kernels and variables that the compiler embeds and registers before `main`.
//
// librocblas registers a gigabyte of bundles, so registering only keeps pointers. A bundle is
// loaded when something in it is first used, and then only its entry for that GPU.
#include <cstring>
#include <unordered_map>

#include "memory.hpp"
#include "module.hpp"
#include "rows.hpp"

namespace rocsmith {
namespace {

// What clang passes to __hipRegisterFatBinary.
struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* bundle;
};

constexpr uint32_t kWrapperMagic = 0x48495046;

struct ManagedVariable {
  const char* name;
  Variable storage;
};

struct FatBinary {
  const Wrapper* wrapper;
  // By device.
  std::map<int, hipModule_t> modules = {};
  std::vector<const void*> symbols = {};
  std::map<const void*, ManagedVariable> managed = {};
};

struct Symbol {
  FatBinary* binary;
  const char* name;
};

using Symbols = std::unordered_map<const void*, Symbol>;

void register_symbol(void* handle, const void* host, const char* name) {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  auto* binary = static_cast<FatBinary*>(handle);
  // Several source files may hold one template's kernel. Any of their copies will do.
  if (the<Symbols>().try_emplace(host, Symbol{binary, name}).second)
    binary->symbols.push_back(host);
}

hipModule_t loaded(FatBinary& binary, int device) {
  hipModule_t& module = binary.modules[device];
  if (module != nullptr) return module;
  if (binary.wrapper->magic != kWrapperMagic || binary.wrapper->version != 1) {
    fail(hipErrorInvalidImage, "the program's fat binary has a header that is not known");
  }
  const ImageFile file = ImageFile::holding(binary.wrapper->bundle);
  module = file ? load_module(device, file) : load_module(device, binary.wrapper->bundle);
  // On the device, a managed variable's name belongs to a pointer to its storage.
  for (const auto& [_, variable] : binary.managed) {
    const Rows slot{find_variable(module, variable.name).address, sizeof(uint64_t)};
    slot.announce(sizeof(uint64_t), 1, true);
    std::memcpy(slot[0], &variable.storage.address, sizeof(uint64_t));
  }
  return module;
}

const Symbol& registered(const void* host, hipError_t otherwise) {
  const auto found = the<Symbols>().find(host);
  require(found != the<Symbols>().end(), otherwise);
  return found->second;
}

}  // namespace

hipFunction_t registered_kernel(const void* stub, int device) {
  const Symbol& symbol = registered(stub, hipErrorInvalidDeviceFunction);
  try {
    return find_kernel(loaded(*symbol.binary, device), symbol.name);
  } catch (const Failure& failure) {
    // This is how HIP reports a launch from a program that was not compiled for the GPU.
    require(failure.code != hipErrorNoBinaryForGpu && failure.code != hipErrorNotFound,
            hipErrorInvalidDeviceFunction);
    throw;
  }
}

Variable registered_variable(const void* shadow) {
  const Symbol& symbol = registered(shadow, hipErrorInvalidSymbol);
  const auto managed = symbol.binary->managed.find(shadow);
  if (managed != symbol.binary->managed.end()) return managed->second.storage;
  return find_variable(loaded(*symbol.binary, current_device()), symbol.name);
}

Kernel& stub_or_kernel(const void* function) {
  auto* handle = static_cast<hipFunction_t>(pointer_to(address_of(function)));
  if (the<Kernels>().live.count(handle) == 0) handle = registered_kernel(function);
  return the<Kernels>()[handle];
}

}  // namespace rocsmith

using namespace rocsmith;

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that clang calls.
extern "C" {

void* __hipRegisterFatBinary(const void* wrapper) {
  return new FatBinary{static_cast<const Wrapper*>(wrapper)};
}

void __hipUnregisterFatBinary(void* handle) {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  const std::unique_ptr<FatBinary> binary(static_cast<FatBinary*>(handle));
  for (const void* host : binary->symbols) the<Symbols>().erase(host);
  // The module stays loaded: this runs at exit, also in forked children that have no GPU.
}

// Clang passes more arguments to these two, which say nothing that the code object does not.
void __hipRegisterFunction(void* handle, const void* stub, char* /*unused*/, const char* name) {
  register_symbol(handle, stub, name);
}

void __hipRegisterVar(void* handle, void* shadow, char* /*unused*/, const char* name) {
  register_symbol(handle, shadow, name);
}

// The host reaches a managed variable through `pointer`, so its storage is needed at once.
void __hipRegisterManagedVar(void* handle, void** pointer, void* initial, const char* name,
                             size_t size) {
  (void)api([&] {
    *pointer = std::memcpy(allocate({hipMemoryTypeManaged, size}), initial, size);
    register_symbol(handle, *pointer, name);
    static_cast<FatBinary*>(handle)->managed[*pointer] = {name, {address_of(*pointer), size}};
  });
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return api([&] { put(pointer, pointer_to(registered_variable(symbol).address)); });
}

hipError_t hipGetSymbolSize(size_t* size, const void* symbol) {
  return api([&] { put(size, registered_variable(symbol).size); });
}

hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* stub) {
  return api([&] { put(function, registered_kernel(stub)); });
}
