//! What a `librocblas` shows of how it was built to find and read its library.

use memchr::memmem;
use rocsmith_formats::embedded::sections;

use crate::install::{SharedLibrary, map};

/// The starts of the functions that zstd and zlib decompress with. Upstream's imports none.
const DECOMPRESSORS: [&str; 4] = ["\0ZSTD_decompress", "\0inflate", "\0uncompress", "\0gzread"];

/// The patches that distros apply to rocBLAS's loader.
#[derive(Clone, Default)]
pub(super) struct LoaderPatches {
    /// Whether it names any library folder. If not, nothing is known of where it looks.
    pub names_a_folder: bool,
    /// The folder with its own version that it looks in first, as in `rocblas/4.4.1/library`.
    pub versioned_folder: Option<String>,
    /// Whether it can read compressed `.dat` files.
    pub decompresses: bool,
}

impl LoaderPatches {
    /// `None` if the library is damaged, which is a finding of its own.
    pub(super) fn of(library: &SharedLibrary) -> Option<Self> {
        let bytes = map(&library.path).ok()?;
        let mut patches = Self::default();
        for names in sections(&bytes, |name| name == b".dynstr").ok()? {
            let imports = |function: &&str| memmem::find(names, function.as_bytes()).is_some();
            patches.decompresses |= DECOMPRESSORS.iter().any(imports);
        }
        for constants in sections(&bytes, |name| name == b".rodata").ok()? {
            for start in memmem::find_iter(constants, b"/rocblas/") {
                let text = constants[start + 1..].split(|&byte| byte == 0).next()?;
                let Ok(path) = str::from_utf8(text) else { continue };
                match Vec::from_iter(path.split('/'))[..] {
                    [_, "library"] => patches.names_a_folder = true,
                    [_, version, "library"] if version.starts_with(char::is_numeric) => {
                        patches.names_a_folder = true;
                        patches.versioned_folder = Some(path.to_owned());
                    }
                    _ => {}
                }
            }
        }
        Some(patches)
    }
}
