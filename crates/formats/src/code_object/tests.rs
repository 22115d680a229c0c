//! Reading well-formed and damaged code objects.
