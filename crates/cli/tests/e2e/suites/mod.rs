//! `test --component` and `exec --install`: Debian's libraries under their authors' own tests.

mod install;
mod outcomes;
mod upstream;

pub(crate) use self::upstream::broken_rocfft;
