#include "executable.hpp"

#include <map>
#include <vector>

#include "api.hpp"

namespace rocsmith {
namespace {

struct Module {
  uint64_t gpu;
  uint64_t id;
};

struct Executable {
  bool frozen;
  std::vector<Module> modules;
};

// Each of these is by handle. A code object is a copy of its image.
using CodeObjects = std::map<uint64_t, std::string>;
using Executables = std::map<uint64_t, Executable>;
using Symbols = std::map<uint64_t, Symbol>;

template <typename Map>
typename Map::mapped_type& find_in(uint64_t handle, hsa_status_t otherwise) {
  const auto found = the<Map>().find(handle);
  require(found != the<Map>().end(), otherwise);
  return found->second;
}

template <typename Map>
uint64_t add_to(typename Map::mapped_type object) {
  return the<Map>().emplace(fresh_id(), std::move(object)).first->first;
}

Executable& find_executable(hsa_executable_t handle) {
  return find_in<Executables>(handle.handle, HSA_STATUS_ERROR_INVALID_EXECUTABLE);
}

Executable& open_executable(hsa_executable_t handle) {
  require(!find_executable(handle).frozen, HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  return find_executable(handle);
}

std::optional<Symbol> look_up(const Module& module, const std::string& name) {
  try {
    const std::vector<uint64_t> n = ask(Request::kVariable, {module.id}, name);
    Symbol symbol{module.gpu, module.id, name, n[0], n[1], std::nullopt};
    if (symbol.kernel_name() + ".kd" == name) {
      symbol.kernel = resources_of(module.id, symbol.kernel_name());
    }
    return symbol;
  } catch (const Failure& failure) {
    if (failure.code != HSA_STATUS_ERROR_INVALID_SYMBOL_NAME) throw;
    return std::nullopt;
  }
}

void unload(const Module& module) {
  auto& symbols = the<Symbols>();
  for (auto next = symbols.begin(); next != symbols.end();) {
    next = next->second.module == module.id ? symbols.erase(next) : std::next(next);
  }
  ask(Request::kUnload, {module.id});
}

const Resources& resources_in(const Symbol& symbol) {
  if (!symbol.kernel) throw Failure{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  return *symbol.kernel;
}

}  // namespace

const Symbol* find_kernel(uint64_t kernel_object) {
  for (const auto& [_, symbol] : the<Symbols>()) {
    if (symbol.kernel && symbol.address == kernel_object) return &symbol;
  }
  return nullptr;
}

}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_code_object_deserialize(void* image, size_t size, const char* /*options*/,
                                         hsa_code_object_t* object) {
  return api([&] {
    require(image != nullptr && size != 0);
    put(object, add_to<CodeObjects>({static_cast<const char*>(image), size}));
  });
}

hsa_status_t hsa_executable_create(hsa_profile_t /*profile*/, hsa_executable_state_t state,
                                   const char* /*options*/, hsa_executable_t* executable) {
  return api(
      [&] { put(executable, add_to<Executables>({state == HSA_EXECUTABLE_STATE_FROZEN, {}})); });
}

hsa_status_t hsa_executable_load_code_object(hsa_executable_t handle, hsa_agent_t agent,
                                             hsa_code_object_t object, const char* /*options*/) {
  return api([&] {
    Executable& executable = open_executable(handle);
    const std::string& image =
        find_in<CodeObjects>(object.handle, HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
    const uint64_t gpu = gpu_of(agent);
    executable.modules.push_back(
        {gpu, ask(Request::kLoad, {gpu, address_of(image.data()), image.size()})[0]});
  });
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char* /*options*/) {
  return api([&] { open_executable(executable).frozen = true; });
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  return api([&] {
    for (const Module& module : find_executable(executable).modules) unload(module);
    the<Executables>().erase(executable.handle);
  });
}

hsa_status_t hsa_executable_get_symbol(hsa_executable_t executable, const char* module_name,
                                       const char* name, hsa_agent_t agent, int32_t /*convention*/,
                                       hsa_executable_symbol_t* out) {
  return api([&] {
    require(name != nullptr);
    if (module_name != nullptr) unmodelled("a module's name");
    for (const Module& module : find_executable(executable).modules) {
      if (module.gpu != gpu_of(agent)) continue;
      if (const auto symbol = look_up(module, name)) return put(out, add_to<Symbols>(*symbol));
    }
    throw Failure{HSA_STATUS_ERROR_INVALID_SYMBOL_NAME};
  });
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void*), void* data) {
  return api([&] {
    require(callback != nullptr);
    for (const Module& module : find_executable(executable).modules) {
      for (const std::string& name : symbol_names(module.id)) {
        const auto symbol = look_up(module, name);
        if (symbol) continue_if(callback(executable, {add_to<Symbols>(*symbol)}, data));
      }
    }
  });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                            hsa_executable_symbol_info_t which, void* out) {
  return api([&] {
    const Symbol& symbol =
        find_in<Symbols>(handle.handle, HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL);
    switch (which) {
      case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH:
        return put<uint32_t>(out, symbol.name.size());
      case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
        require(out != nullptr);
        symbol.name.copy(static_cast<char*>(out), symbol.name.size());
        return;
      case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
        return put(out, symbol.address);
      case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
        return put<uint32_t>(out, symbol.size);
      case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
        return put<uint32_t>(out, resources_in(symbol).argument_bytes);
      case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
        return put<uint32_t>(out, resources_in(symbol).lds_bytes);
      case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
        return put<uint32_t>(out, resources_in(symbol).scratch_bytes);
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}
