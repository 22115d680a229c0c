//! The shared libraries that a package's programs need from the system.

use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::{Dyn, ElfFile64, FileHeader};
use object::{Endianness, elf};
use rocsmith_build::Product;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Store, Tree};

/// Each soname, with the versions of its symbols that are used.
pub(crate) type Linked = BTreeMap<String, BTreeSet<String>>;

/// What `files` link with, and none of `products` has.
pub(crate) fn linked(store: &Store, files: &Tree, products: &[Product]) -> Result<Linked> {
    let mut all = Linked::new();
    for digest in files.iter().filter_map(|(_, entry)| entry.digest()) {
        // A file that is no program needs nothing.
        let _ = add_needs(&store.read(digest)?, &mut all);
    }
    let paths = products.iter().flat_map(|product| product.files.iter());
    for name in paths.filter_map(|(path, _)| path.rsplit('/').next()) {
        all.remove(name);
    }
    // These words go into control files.
    let is_word = |word: &String| {
        word.chars()
            .all(|character| character.is_ascii_alphanumeric() || "._+-".contains(character))
    };
    all.retain(|soname, versions| {
        versions.retain(is_word);
        is_word(soname)
    });
    Ok(all)
}

/// Whether `bytes` are a file for the host that links with any library. Code objects and files of
/// debug symbols are not.
pub(crate) fn links_with_libraries(bytes: &[u8]) -> bool {
    let mut needs = Linked::new();
    add_needs(bytes, &mut needs).is_ok() && !needs.is_empty()
}

fn add_needs(bytes: &[u8], all: &mut Linked) -> object::Result<()> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let endian = file.endian();
    let sections = file.elf_section_table();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let is_for_host = file.elf_header().e_machine(endian) != elf::EM_AMDGPU;
    if let Some((entries, names)) = sections.dynamic(endian, bytes)?.filter(|_| is_for_host) {
        let names = sections.strings(endian, bytes, names)?;
        for entry in entries.iter().filter(|entry| entry.tag32(endian) == Some(elf::DT_NEEDED)) {
            all.entry(text(entry.string(endian, names)?)).or_default();
        }
    }
    if let Some((mut needs, names)) = sections.gnu_verneed(endian, bytes)? {
        let names = sections.strings(endian, bytes, names)?;
        while let Some((need, mut versions)) = needs.next()? {
            let known = all.entry(text(need.file(endian, names)?)).or_default();
            while let Some(version) = versions.next()? {
                known.insert(text(version.name(endian, names)?));
            }
        }
    }
    Ok(())
}
