// Owns the objects that the program has created, so that a pointer which is stale, or was never
// one of them, gets a status and is not followed.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "call.hpp"

namespace rocsmith::tensor {

template <class Object>
class Registry {
 public:
  Object* add(Object object) {
    auto owner = std::make_unique<Object>(std::move(object));
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Object>& entry = objects_[owner.get()];
    entry = std::move(owner);
    return entry.get();
  }

  // `name` is what a refusal calls the object.
  Object& get(const Object* pointer, const std::string& name) {
    requireInitialized(pointer, name);
    const std::scoped_lock lock(mutex_);
    return *find(pointer, name)->second;
  }

  // Does nothing with null.
  void destroy(const Object* pointer, const std::string& name) {
    if (pointer == nullptr) return;
    const std::scoped_lock lock(mutex_);
    objects_.erase(find(pointer, name));
  }

 private:
  auto find(const Object* pointer, const std::string& name) {
    const auto found = objects_.find(pointer);
    if (found == objects_.end()) {
      throw Refusal(HIPTENSOR_STATUS_NOT_INITIALIZED, name + " was destroyed, or never created");
    }
    return found;
  }

  std::mutex mutex_;
  std::unordered_map<const Object*, std::unique_ptr<Object>> objects_;
};

// It is never destroyed, because the destructors of a program's static objects may still use it.
template <class Object>
Registry<Object>& registry() {
  static auto* const only = new Registry<Object>;
  return *only;
}

}  // namespace rocsmith::tensor
