//! How a library is stored, and the names that rocBLAS looks for.

use std::fmt;

use serde::Serialize;

use super::file::Format;

/// The file that rocBLAS opens first on `processor`.
pub fn entry_file_name(processor: &str) -> String {
    Format::MessagePack.file_name(&entry_stems(processor)[0])
}

/// The entry files that rocBLAS looks for, in order and less their extension: one that names
/// others, one with all of this processor's solutions, and one with every processor's.
pub fn entry_stems(processor: &str) -> [String; 3] {
    [format!("_lazy_{processor}"), format!("_{processor}"), String::new()]
        .map(|end| format!("TensileLibrary{end}"))
}

/// The code object with the assembly kernels of a library that is not lazy.
pub fn single_code_object_name(processor: &str) -> String {
    format!("TensileLibrary_{processor}.co")
}

/// The code object that rocBLAS loads at start-up, for the kernels that split-K needs.
pub fn helper_file_name(processor: &str) -> String {
    format!("Kernels.so-000-{processor}.hsaco")
}

/// What rocBLAS tries when it cannot load the code object `name`, on a GPU with `xnack` on or off.
pub fn xnack_file_name(name: &str, xnack: bool) -> String {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    format!("{stem}-xnack{}.{extension}", if xnack { '+' } else { '-' })
}

/// The processor or generic target that a library file is named after.
pub fn processor_in_name(name: &str) -> Option<&str> {
    let start = name.find("gfx")?;
    let rest = &name[start..];
    let word =
        rest.find(|character: char| !character.is_ascii_alphanumeric()).unwrap_or(rest.len());
    Some(&rest[..rest.find("-generic").map_or(word, |at| at + "-generic".len())])
}

/// The choices in how a library is stored, none of which changes what it computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Layout {
    /// Of the files with solutions.
    pub format: Format,
    /// Whether there is one of those for each type and transpose, which is loaded on first use.
    pub lazy: bool,
    /// The version of the header, if code objects are compressed bundles.
    pub compression: Option<u16>,
    /// Whether any `.dat` file is compressed, which only a patched rocBLAS reads.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compressed_tables: bool,
}

impl Layout {
    /// A layout with these choices.
    pub fn new(format: Format, lazy: bool, compression: Option<u16>) -> Self {
        Self { format, lazy, compression, compressed_tables: false }
    }
}

/// As in `MessagePack, lazy, compressed`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let loading = if self.lazy { "lazy" } else { "single-file" };
        let format = if self.format == Format::Yaml { "YAML" } else { "MessagePack" };
        write!(f, "{format}, {loading}{}", self.compression.map_or("", |_| ", compressed"))?;
        f.write_str(if self.compressed_tables { ", with compressed tables" } else { "" })
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self::new(Format::MessagePack, true, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_processor_is_read_from_its_name() {
        for (name, processor) in [
            ("TensileLibrary_lazy_gfx90a.dat", Some("gfx90a")),
            ("Kernels.so-000-gfx90a-xnack+.hsaco", Some("gfx90a")),
            ("TensileLibrary_gfx10-3-generic.co", Some("gfx10-3-generic")),
            ("TensileLibrary.dat", None),
        ] {
            assert_eq!(processor_in_name(name), processor);
        }
    }

    #[test]
    fn xnack_goes_before_the_last_extension() {
        let name = xnack_file_name(&helper_file_name("gfx90a"), false);
        assert_eq!(name, "Kernels.so-000-gfx90a-xnack-.hsaco");
    }
}
