//! Tensile's library files.
