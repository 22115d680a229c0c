// The library folder, as one device uses it.
#pragma once

#include <hip/hip_runtime_api.h>

#include <mutex>

#include "launch.hpp"

namespace rocsmith::loader {

struct Queue {
  hipStream_t stream;
  // Recorded before the first kernel and after the last. Either may be null.
  hipEvent_t start, stop;
};

// Any thread may call it, with its device current. A fault is thrown, with a message for the user.
class Folder {
 public:
  // Opens the folder on first use. It then lasts as long as the process.
  static Folder& of(int device);

  Choice select(const Call& call);
  // The solutions for the types and transposes of `call`, whether or not they suit its size.
  std::vector<const Solution*> candidates(const Call& call);
  // Reads every table and code object now, so that no later call has to.
  void loadAll();
  hipError_t run(const Solution& solution, const Call& call, void* workspace, const Queue& queue);

 private:
  explicit Folder(const hipDeviceProp_t& properties);

  hipModule_t module(const std::string& codeObject);
  hipFunction_t function(const Launch& launch);

  std::string processor_;
  Gpu gpu_;
  std::filesystem::path path_;
  std::mutex mutex_;
  Tables tables_;
  std::map<std::string, hipModule_t> modules_;
  std::map<std::string, hipFunction_t> functions_;
};

}  // namespace rocsmith::loader
