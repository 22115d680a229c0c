//! Moves a build's debugging data into files of their own, before the smoke tests, so that what a
//! package ships is what was tested.

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Tree};
use rocsmith_formats::embedded::{Kind, sections};

use crate::recipe::job::Job;

/// The folder beside a program in which GDB looks for the file that the program links to.
const FOLDER: &str = ".debug";

/// Its arguments are `llvm-objcopy`, that folder's name, and the programs.
const SPLIT: &str = r#"objcopy=$1 folder=$2
shift 2
for file; do
    debug=${file%/*}/$folder/${file##*/}.debug
    mkdir -p "${debug%/*}"
    "$objcopy" --only-keep-debug --compress-debug-sections=zlib "$file" "$debug"
    chmod -x "$debug"
    "$objcopy" --strip-unneeded --remove-section=.comment --add-gnu-debuglink="$debug" "$file"
done"#;

/// Whether the file at `path` in a prefix is the debugging data of another.
pub fn is_debug_file(path: &str) -> bool {
    path.rsplit('/').nth(1) == Some(FOLDER)
}

impl Job<'_> {
    pub(super) fn split_debug_symbols(&self, files: Tree) -> Result<Tree> {
        let mut programs = Vec::new();
        for (path, entry) in files.iter() {
            let Some(digest) = entry.digest() else { continue };
            let bytes = self.engine.store().read(digest)?;
            // An object file keeps its data, for the program that it will be linked into.
            if Kind::of(&bytes) == Some(Kind::Host)
                && !sections(&bytes, |name| name == b".dynamic")?.is_empty()
                && !sections(&bytes, |name| name == b".debug_line")?.is_empty()
            {
                programs.push(format!("files/{path}"));
            }
        }
        if programs.is_empty() {
            return Ok(files);
        }
        let toolchain = self.resolved.toolchain();
        let objcopy = format!("{}/llvm-objcopy", toolchain.llvm_bin());
        let line = ["sh", "-ec", SPLIT, "sh", &objcopy, FOLDER].map(String::from);
        let sysroot = toolchain.compiler_sysroot(&self.recipe.layer)?;
        let action = Action::new(self.label("strip"), &sysroot, line.into_iter().chain(programs));
        let mut inputs = Tree::new();
        inputs.merge("files", &files)?;
        Ok(self.engine.run(&action.inputs(inputs).output("files"))?.outputs.subtree("files"))
    }
}
