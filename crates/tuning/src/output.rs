//! Writes a tool's results, so that a failure leaves every file as it was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Content, Engine, FolderKind, Output, OutputFolder, folder_and_name};
use rocsmith_formats::tensile::{Document, Logic, ProblemType, Variant};
use rocsmith_gemm::{LogicFile, is_yaml};

/// Whether `--out` names a logic file, and not a folder for some.
pub(crate) fn is_one_file(out: &Path) -> bool {
    let name = out.to_string_lossy();
    out.is_file() || !out.is_dir() && is_yaml(&name)
}

/// Each variant has a name of its own, so that several runs can share a folder.
pub(crate) fn logic_file_name(gpu: &str, problem: ProblemType, variant: Variant) -> String {
    let name = variant.qualify(format!("{gpu}_{problem}"));
    let words = name.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_") + ".yaml"
}

/// Logic files that are made, and not yet written.
pub(crate) struct LogicOutput<'a> {
    engine: &'a Engine,
    /// `--out`, or the folder of the one file that it names.
    folder: PathBuf,
    /// The texts of the logic files, by their paths in that folder.
    logic: BTreeMap<String, String>,
    /// The sources of their custom kernels, likewise.
    sources: BTreeMap<String, Vec<u8>>,
    /// Whether a file with no record may be taken for an earlier result, by its content.
    pub adopts_unrecorded: bool,
}

impl<'a> LogicOutput<'a> {
    /// For files in `folder`, or below it.
    pub(crate) fn new(engine: &'a Engine, folder: &Path) -> Self {
        Self {
            engine,
            folder: folder.to_owned(),
            logic: BTreeMap::new(),
            sources: BTreeMap::new(),
            adopts_unrecorded: true,
        }
    }

    /// For the one file that `out` names, or the files in that folder.
    pub(crate) fn for_flag(engine: &'a Engine, out: &Path) -> Result<Self> {
        Ok(Self::new(engine, if is_one_file(out) { folder_and_name(out)?.0 } else { out }))
    }

    /// Adds `document` as `path`, with the sources that `inputs` have for its custom kernels. Gives
    /// what a build will read from it.
    pub(crate) fn add(
        &mut self,
        path: &Path,
        document: &Document,
        inputs: &[&LogicFile],
    ) -> Result<Logic> {
        let text = document.to_yaml();
        let logic = Logic::parse(&path.to_string_lossy(), text.as_bytes())?;
        self.add_text(path, text);
        let sources = logic.custom_kernels.values().flat_map(|kernel| {
            inputs.iter().filter_map(|input| input.custom_sources.get(&kernel.name))
        });
        for source in sources {
            for (name, _) in source.files.iter() {
                let bytes = source.files.read(self.engine.store(), name)?;
                self.add_source(&path.with_file_name(name), bytes)?;
            }
        }
        Ok(logic)
    }

    /// Adds a result that is text already.
    pub(crate) fn add_text(&mut self, path: &Path, text: String) {
        self.logic.insert(self.name_of(path), text);
    }

    fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Adds a file that may be there already, but only with the same content.
    fn add_source(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let name = self.name_of(path);
        match self.sources.get(&name).cloned().or_else(|| std::fs::read(path).ok()) {
            None => {
                self.sources.insert(name, bytes);
                Ok(())
            }
            Some(there) if there == bytes => Ok(()),
            Some(_) => {
                Err(Error::failed(format!("two different files would be {}", path.display()))
                    .reason("a custom kernel's source goes beside the logic file that names it")
                    .hint("rename one of them, or pass another `--out`"))
            }
        }
    }

    /// Writes every file. A logic file takes the place of one that `verb` wrote before, or of one
    /// that the user has asked to have replaced, which `may_edit` tells by its path.
    pub(crate) fn write(self, verb: &'static str, may_edit: impl Fn(&Path) -> bool) -> Result<()> {
        let kind = FolderKind::Shared { cache: Some(self.engine.config().cache.clone()) };
        let mut folder = OutputFolder::create(&self.folder, kind, verb)?;
        let owner = verb.replace('`', "").replace(' ', "-");
        let mut output = Output::adding(&owner);
        for (name, text) in self.logic {
            if may_edit(&self.folder.join(&name)) {
                folder.allow_edit(&name);
            } else if self.adopts_unrecorded {
                folder.recognise(&owner, &name, |earlier| is_earlier_result(earlier, &text))?;
            }
            output.files.insert(name, Content::bytes(text));
        }
        for (name, bytes) in self.sources {
            output.files.insert(name, Content::bytes(bytes));
        }
        folder.write(&[output]).map(drop)
    }
}

/// Whether a file with no record is an earlier result that the text `new` takes over from. It must
/// be laid out to the byte as rocsmith writes, and `new` must have each of its sizes, no slower.
fn is_earlier_result(earlier: &[u8], new: &str) -> bool {
    let is_our_layout =
        Document::parse("", earlier).is_ok_and(|document| document.to_yaml().as_bytes() == earlier);
    let Ok(earlier) = Logic::parse("", earlier) else { return false };
    let Ok(new) = Logic::parse("", new.as_bytes()) else { return false };
    let kind = |logic: &Logic| (logic.processor.clone(), logic.problem, logic.variant);
    let mut speeds = BTreeMap::new();
    for row in &new.sizes {
        let fastest = speeds.entry((row.size, row.batches)).or_insert(row.speed);
        *fastest = row.speed.max(*fastest);
    }
    let has_every_row = earlier
        .sizes
        .iter()
        .all(|row| speeds.get(&(row.size, row.batches)).is_some_and(|speed| *speed >= row.speed));
    is_our_layout && kind(&earlier) == kind(&new) && has_every_row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::GENERAL;

    #[test]
    fn only_a_result_that_loses_nothing_is_taken_for_an_earlier_one() {
        let earlier = Document::parse("", GENERAL.as_bytes()).unwrap().to_yaml();
        for (from, to, is_replaced) in [
            ("3.0]", "3.0]", true),
            ("3.0]", "4.0]", true),
            ("3.0]", "2.5]", false),
            ("[8, 8, 2, 8]", "[9, 8, 2, 8]", false),
            ("gfx1100", "gfx1101", false),
        ] {
            let new = earlier.replace(from, to);
            assert_eq!(is_earlier_result(earlier.as_bytes(), &new), is_replaced, "{to}");
        }
        assert!(!is_earlier_result(format!("# Mine\n{earlier}").as_bytes(), &earlier));
    }
}
