//! Targets, manifests, the resolver and locks.
