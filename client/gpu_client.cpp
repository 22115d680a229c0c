// Does on a GPU what rocsmith asks on standard input, and answers on standard output. It knows
// nothing of GEMM: the same code in rocsmith drives this and the simulator.
//
// A request is a `Request` and then `length` bytes; a reply is a `Reply` and then `length` bytes,
// which after a failure are its message.
#include <hip/hip_ext.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kMostArgumentBytes = 4096;

enum Kind : std::uint8_t {
  kList,     // -> a line for each device: target ID, compute units, 1 for an APU, name
  kOpen,     // device
  kAlloc,    // size -> address
  kWrite,    // address; bytes
  kRead,     // address, size -> bytes
  kFreeAll,  //
  kLoad,     // bytes: a code object -> module
  kLaunch,   // module, groups x, y, z, threads, repeats, name length; bytes: name, arguments
             // -> nanoseconds
};

struct Request {
  std::uint64_t kind, length;
  std::array<std::uint64_t, 8> numbers;
};

struct Reply {
  std::uint64_t failed, number, length;
};

struct Answer {
  std::uint64_t number = 0;
  std::string bytes;
};

void check(hipError_t status, const std::string& what) {
  if (status != hipSuccess)
    throw std::runtime_error(what + " failed with " + hipGetErrorName(status) + ": " +
                             hipGetErrorString(status));
}

void* pointer(std::uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class Client {
 public:
  Answer serve(const Request& request, std::string& bytes) {
    const auto& numbers = request.numbers;
    switch (request.kind) {
      case kList:
        return list();
      case kOpen:
        check(hipSetDevice(static_cast<int>(numbers[0])), "hipSetDevice");
        check(hipEventCreate(&start_), "hipEventCreate");
        check(hipEventCreate(&stop_), "hipEventCreate");
        return {};
      case kAlloc:
        check(hipMalloc(&allocations_.emplace_back(), numbers[0]), "hipMalloc");
        return {reinterpret_cast<std::uint64_t>(allocations_.back()), {}};
      case kWrite:
        check(hipMemcpy(pointer(numbers[0]), bytes.data(), bytes.size(), hipMemcpyHostToDevice),
              "hipMemcpy");
        return {};
      case kRead:
        bytes.resize(numbers[1]);
        check(hipMemcpy(bytes.data(), pointer(numbers[0]), bytes.size(), hipMemcpyDeviceToHost),
              "hipMemcpy");
        return {0, bytes};
      case kFreeAll:
        for (; !allocations_.empty(); allocations_.pop_back())
          check(hipFree(allocations_.back()), "hipFree");
        return {};
      case kLoad:
        // The runtime may go on reading the image after it has loaded it.
        check(hipModuleLoadData(&modules_.emplace_back(), images_.emplace_back(bytes).data()),
              "hipModuleLoadData");
        return {modules_.size() - 1, {}};
      case kLaunch:
        return launch(numbers, bytes);
      default:
        throw std::runtime_error("the request is unknown");
    }
  }

 private:
  static Answer list() {
    int count = 0;
    check(hipGetDeviceCount(&count), "hipGetDeviceCount");
    std::ostringstream lines;
    for (int device = 0; device < count; ++device) {
      hipDeviceProp_t properties;
      check(hipGetDeviceProperties(&properties, device), "hipGetDeviceProperties");
      // rocBLAS tells an APU by this property, and not by `integrated`.
      lines << properties.gcnArchName << ' ' << properties.multiProcessorCount << ' '
            << properties.directManagedMemAccessFromHost << ' ' << properties.name << '\n';
    }
    return {0, lines.str()};
  }

  Answer launch(const std::array<std::uint64_t, 8>& numbers, std::string& bytes) {
    const auto [module, x, y, z, threads, repeats, nameLength, unused] = numbers;
    const std::string name = bytes.substr(0, nameLength);
    hipFunction_t function = nullptr;
    check(hipModuleGetFunction(&function, modules_.at(module), name.c_str()),
          "hipModuleGetFunction");
    if (x * threads > UINT32_MAX) throw std::runtime_error("the grid is too wide for HIP");
    std::size_t size = bytes.size() - nameLength;
    // HIP copies every argument that the kernel declares, whatever `size` says, and some of AMD's
    // kernels declare more than they are passed.
    bytes.append(kMostArgumentBytes, '\0');
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::array<void*, 5> extra = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &bytes[nameLength],
                                  HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    check(hipEventRecord(start_, nullptr), "hipEventRecord");
    // This is the call that rocBLAS makes. hipModuleLaunchKernel refuses over 65,536 workgroups
    // in y or z, even on a GPU that can run them.
    for (std::uint64_t i = 0; i < repeats; ++i)
      check(hipExtModuleLaunchKernel(function, x * threads, y, z, threads, 1, 1, 0, nullptr,
                                     nullptr, extra.data()),
            "hipExtModuleLaunchKernel");
    check(hipEventRecord(stop_, nullptr), "hipEventRecord");
    check(hipEventSynchronize(stop_), "the kernel");
    float milliseconds = 0;
    check(hipEventElapsedTime(&milliseconds, start_, stop_), "hipEventElapsedTime");
    return {static_cast<std::uint64_t>(milliseconds * 1e6), {}};
  }

  std::vector<void*> allocations_;
  std::deque<std::string> images_;
  std::vector<hipModule_t> modules_;
  hipEvent_t start_ = nullptr, stop_ = nullptr;
};

}  // namespace

int main() {
  // Whatever the runtime prints must not get into the replies.
  const int output = dup(STDOUT_FILENO);
  static std::FILE* const replies = output < 0 ? nullptr : fdopen(output, "wb");
  if (replies == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return 1;
  Client client;
  for (Request request{}; std::fread(&request, sizeof request, 1, stdin) == 1;) {
    std::string bytes(request.length, '\0');
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) return 1;
    Answer answer;
    Reply reply{};
    try {
      answer = client.serve(request, bytes);
    } catch (const std::exception& error) {
      reply.failed = 1;
      answer.bytes = error.what();
    }
    reply.number = answer.number;
    reply.length = answer.bytes.size();
    if (std::fwrite(&reply, sizeof reply, 1, replies) != 1 ||
        std::fwrite(answer.bytes.data(), 1, reply.length, replies) != reply.length ||
        std::fflush(replies) != 0)
      return 1;
  }
  return 0;
}
