// Makes device addresses valid pointers in this process.
//
// The simulator keeps the device's memory in one file, of tens of gigabytes. Mapping all of it
// would fail under `ulimit -v`, so only the parts that are in use are mapped.
#pragma once

#include <cstdint>
#include <map>

namespace rocsmith {

class DeviceMapping {
 public:
  // Byte 0 of `file` belongs at the address `base`.
  void open(int file, uint64_t base);

  // Maps an allocation, or a variable of `module`. Returns false if there is no room.
  [[nodiscard]] bool add(uint64_t address, uint64_t size, uint64_t module = 0);
  void remove(uint64_t address);
  void remove_variables(uint64_t module);

 private:
  struct Range {
    uint64_t first_chunk, end_chunk, module;
  };

  [[nodiscard]] bool hold(uint64_t chunk);
  void let_go(uint64_t first_chunk, uint64_t end_chunk);

  int file_ = -1;
  uint64_t base_ = 0;
  // By address.
  std::map<uint64_t, Range> ranges_;
  // How many ranges reach into each chunk that is mapped.
  std::map<uint64_t, uint64_t> users_;
};

}  // namespace rocsmith
