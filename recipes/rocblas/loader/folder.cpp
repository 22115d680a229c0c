#include "folder.hpp"

#include <dlfcn.h>
#include <hip/hip_ext.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <stdexcept>

namespace rocsmith::loader {
namespace {

void require(hipError_t status, const std::string& failure) {
  if (status != hipSuccess) throw std::runtime_error(failure + ": " + hipGetErrorString(status));
}

std::string_view xnackOf(std::string_view target) {
  if (target.find(":xnack+") != std::string_view::npos) return "-xnack+";
  return target.find(":xnack-") != std::string_view::npos ? "-xnack-" : "";
}

std::string processorOf(const std::string& target) { return target.substr(0, target.find(':')); }

// The one that the environment names, or else the one beside this shared library.
std::filesystem::path locate(const std::string& processor) {
  std::filesystem::path folder;
  Dl_info self{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rocBLAS sets no variable.
  if (const char* named = std::getenv("ROCBLAS_TENSILE_LIBPATH")) {
    folder = named;
  } else if (dladdr(reinterpret_cast<void*>(&locate), &self) != 0) {
    folder = std::filesystem::canonical(self.dli_fname).parent_path() / "rocblas/library";
  }
  folder = std::filesystem::absolute(folder);
  return std::filesystem::is_directory(folder / processor) ? folder / processor : folder;
}

}  // namespace

Folder& Folder::of(int device) {
  static std::mutex mutex;
  // Never destroyed: the HIP runtime may be gone by the time that statics are.
  static auto& opened = *new std::map<int, Folder*>;
  const std::scoped_lock lock(mutex);
  Folder*& folder = opened[device];
  if (folder == nullptr) {
    hipDeviceProp_t properties;
    require(hipGetDeviceProperties(&properties, device), "cannot ask which GPU this is");
    folder = new Folder(properties);
  }
  return *folder;
}

Folder::Folder(const hipDeviceProp_t& properties)
    : processor_(processorOf(properties.gcnArchName)),
      gpu_{processor_, xnackOf(properties.gcnArchName),
           static_cast<std::uint32_t>(properties.multiProcessorCount),
           // Tensile tells an APU by this property, and not by `integrated`.
           properties.directManagedMemAccessFromHost != 0},
      path_(locate(processor_)),
      tables_(path_, gpu_) {}

Choice Folder::select(const Call& call) {
  const std::scoped_lock lock(mutex_);
  return tables_.select(call);
}

std::vector<const Solution*> Folder::candidates(const Call& call) {
  const std::scoped_lock lock(mutex_);
  return tables_.candidates(call);
}

void Folder::loadAll() {
  const std::scoped_lock lock(mutex_);
  tables_.readAll();
  for (const auto& [index, solution] : tables_.solutions()) module(solution.codeObject);
}

hipModule_t Folder::module(const std::string& codeObject) {
  if (const auto found = modules_.find(codeObject); found != modules_.end()) return found->second;
  const std::filesystem::path plain = path_ / codeObject;
  std::filesystem::path own = path_ / plain.stem();
  own += std::string(gpu_.xnack) + plain.extension().string();
  const std::filesystem::path& file = std::filesystem::exists(own) ? own : plain;
  hipModule_t loaded = nullptr;
  require(hipModuleLoad(&loaded, file.c_str()), "cannot load " + file.string());
  return modules_[codeObject] = loaded;
}

hipFunction_t Folder::function(const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  hipFunction_t& found = functions_[launch.codeObject + '/' + launch.kernel];
  if (found == nullptr) {
    require(hipModuleGetFunction(&found, module(launch.codeObject), launch.kernel.c_str()),
            "cannot find " + launch.kernel + " in " + launch.codeObject);
  }
  return found;
}

hipError_t Folder::run(const Solution& solution, const Call& call, void* workspace,
                       const Queue& queue) {
  auto all = launches(solution, call, gpu_, reinterpret_cast<std::uintptr_t>(workspace));
  for (Launch& launch : all) {
    const auto [x, y, z] = launch.groups;
    if (std::max({x * launch.threads, y, z}) > std::numeric_limits<std::uint32_t>::max()) {
      return hipErrorInvalidConfiguration;
    }
    std::size_t size = launch.arguments.size();
    void* block[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, launch.arguments.data(),
                     HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    const hipError_t status = hipExtModuleLaunchKernel(
        function(launch), x * launch.threads, y, z, launch.threads, 1, 1, 0, queue.stream, nullptr,
        block, &launch == &all.front() ? queue.start : nullptr,
        &launch == &all.back() ? queue.stop : nullptr);
    if (status != hipSuccess) return status;
  }
  return hipSuccess;
}

}  // namespace rocsmith::loader
