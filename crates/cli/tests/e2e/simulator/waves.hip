// A sum and a scan across the wave, as AMD's device library makes them from moves between lanes.

extern "C" __attribute__((device)) unsigned __ockl_wfred_add_u32(unsigned value);
extern "C" __attribute__((device)) unsigned __ockl_wfscan_add_u32(unsigned value, bool inclusive);

extern "C" __attribute__((global)) void k(const unsigned* inputs, unsigned* outputs) {
  const unsigned item = __builtin_amdgcn_workitem_id_x();
  outputs[2 * item] = __ockl_wfred_add_u32(inputs[item]);
  outputs[(2 * item) + 1] = __ockl_wfscan_add_u32(inputs[item], false);
}
