#include "module.hpp"

#include <fstream>
#include <sstream>

namespace rocsmith {
namespace {

struct Module {
  int device;
  uint64_t id;
  std::map<std::string, hipFunction_t> kernels;
  std::map<std::string, Variable> variables;
};

using Modules = Handles<hipModule_t, Module>;

Module& find_module(hipModule_t handle) {
  require(handle != nullptr, hipErrorInvalidHandle);
  require(the<Modules>().live.count(handle) == 1, hipErrorNotFound);
  return the<Modules>()[handle];
}

hipModule_t add_module(int device, uint64_t id) {
  hipModule_t handle = nullptr;
  the<Modules>().create(&handle, {device, id, {}, {}});
  return handle;
}

}  // namespace

hipModule_t load_module(int device, const void* image, size_t limit) {
  require(image != nullptr);
  const auto gpu = static_cast<uint64_t>(device);
  return add_module(device, ask(Request::kLoad, {gpu, address_of(image), limit})[0]);
}

hipModule_t load_module(int device, const ImageFile& file) {
  return add_module(device, load_file(device, file.descriptor, file.offset));
}

void unload_module(hipModule_t handle) {
  const Module& module = find_module(handle);
  ask(Request::kUnload, {module.id});
  for (const auto& [_, kernel] : module.kernels) the<Kernels>().destroy(kernel);
  the<Modules>().destroy(handle);
}

hipFunction_t find_kernel(hipModule_t handle, const char* name) {
  require(name != nullptr && *name != '\0');
  Module& module = find_module(handle);
  if (module.kernels.count(name) == 0) {
    Kernel kernel{resources_of(module.id, name), module.device, module.id, name};
    the<Kernels>().create(&module.kernels[name], std::move(kernel));
  }
  return module.kernels[name];
}

Variable find_variable(hipModule_t handle, const char* name) {
  require(name != nullptr && *name != '\0');
  Module& module = find_module(handle);
  const std::vector<uint64_t> n = ask(Request::kVariable, {module.id}, name);
  return module.variables[name] = {n[0], n[1]};
}

std::optional<int> device_of_variable(const void* pointer) {
  for (const auto& [handle, module] : the<Modules>().live) {
    for (const auto& [name, variable] : module.variables) {
      if (address_of(pointer) - variable.address < variable.size) return module.device;
    }
  }
  return std::nullopt;
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return api([&] { put(module, load_module(current_device(), image)); });
}

// HIP ignores the options too.
hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned /*count*/,
                               hipJitOption* /*options*/, void** /*values*/) {
  return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return api([&] {
    require(path != nullptr);
    if (const ImageFile fixed = ImageFile::named(path)) {
      return put(module, load_module(current_device(), fixed));
    }
    const std::ifstream file(path, std::ios::binary);
    require(file.is_open(), hipErrorFileNotFound);
    std::ostringstream content;
    content << file.rdbuf();
    const std::string image = content.str();
    put(module, load_module(current_device(), image.data(), image.size()));
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return api([&] { unload_module(module); });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return api([&] { put(function, find_kernel(module, name)); });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* pointer, size_t* size, hipModule_t module,
                              const char* name) {
  return api([&] {
    require(pointer != nullptr || size != nullptr);
    const Variable variable = find_variable(module, name);
    put_optional(pointer, pointer_to(variable.address));
    put_optional(size, variable.size);
  });
}
