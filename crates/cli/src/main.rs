//! The installed program, which carries the data folders inside itself.

use std::process::ExitCode;

use include_dir::{Dir, DirEntry, include_dir};
use rocsmith_build::Data;

/// In the order of [`Data::FOLDERS`], and then [`Data::RECIPES`]. `data` has links to the
/// checkout's folders, since `cargo package` takes only what is below a crate.
static FOLDERS: [Dir<'_>; Data::FOLDERS.len() + 1] = [
    include_dir!("$CARGO_MANIFEST_DIR/data/manifests"),
    include_dir!("$CARGO_MANIFEST_DIR/data/patches"),
    include_dir!("$CARGO_MANIFEST_DIR/data/kernels"),
    include_dir!("$CARGO_MANIFEST_DIR/data/tuning"),
    include_dir!("$CARGO_MANIFEST_DIR/data/runtime"),
    include_dir!("$CARGO_MANIFEST_DIR/data/client"),
    include_dir!("$CARGO_MANIFEST_DIR/data/recipes"),
];

fn main() -> ExitCode {
    rocsmith_commands::main(|| {
        let folders = Data::FOLDERS.into_iter().chain([Data::RECIPES]).zip(&FOLDERS);
        Ok(Data::new(folders.flat_map(|(name, folder)| files(name, folder)).collect()))
    })
}

fn files(top: &str, folder: &Dir<'_>) -> Vec<(String, Vec<u8>)> {
    let each = |entry: &DirEntry<'_>| match entry {
        DirEntry::Dir(inner) => files(top, inner),
        DirEntry::File(file) => {
            vec![(format!("{top}/{}", file.path().display()), file.contents().into())]
        }
    };
    folder.entries().iter().flat_map(each).collect()
}
