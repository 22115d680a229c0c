//! Runs HIP programs on the simulator.
