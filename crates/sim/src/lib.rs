//! A functional simulator for AMDGPU code objects.
