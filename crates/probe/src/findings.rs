//! What a compiler's tests show.

use std::collections::BTreeMap;

use rocsmith_catalog::{Catalog, ProbedCompiler, Processor, TestSuite, upstream_version};
use rocsmith_diagnostic::{Error, Result};
use serde::Serialize;

use crate::batch::{Batch, Ran, Reader};
use crate::header::Header;

/// Capabilities have no `_` in their names, so these cannot clash with one.
const CONTROL: &str = "_control";
pub(crate) const WRITE_BITCODE: &str = "_bitcode";

/// All that probing one compiler gave.
#[derive(Debug, Clone, Serialize)]
pub struct Findings {
    /// The answers.
    #[serde(flatten)]
    pub compiler: ProbedCompiler,
    /// What went wrong with each test that gave neither a yes nor a no.
    pub undecided: BTreeMap<String, String>,
    /// Why each of the other capabilities in its manifest was not tested.
    pub skipped: BTreeMap<String, String>,
    /// Where the code objects that it wrote contradict `targets.toml`, a sentence each.
    pub unlike_targets: Vec<String>,
}

/// The tests of a component.
pub(crate) fn suite<'a>(catalog: &'a Catalog, component: &str) -> Result<&'a TestSuite> {
    catalog.probes().tests.get(component).ok_or_else(|| {
        Error::bad_input(format!("there are no tests for {component}"))
            .hint(format!("add `[components.{component}]` to manifests/probes/tests.toml"))
    })
}

/// Every test that needs no other compiler.
pub(crate) fn batch(suite: &TestSuite) -> Batch {
    let mut batch = Batch::default();
    batch.add(CONTROL, &suite.control);
    for (name, test) in &suite.tests {
        batch.add(name, test);
    }
    if let Some([write, _]) = &suite.bitcode {
        batch.add(WRITE_BITCODE, write);
    }
    batch
}

impl Findings {
    /// Judges what [`batch`] left.
    pub(crate) fn read(
        catalog: &Catalog,
        name: &str,
        component: &str,
        read: Reader<'_>,
    ) -> Result<Self> {
        let suite = suite(catalog, component)?;
        let control = Ran { name: CONTROL, test: &suite.control, read };
        control.answer().map_err(|error| {
            error.context(format!("{name} cannot compile the simplest kernel for an AMD GPU"))
        })?;
        let printed = control.text("stdout");
        let version =
            upstream_version(printed.lines().last().unwrap_or_default()).map_err(|error| {
                Error::failed(format!("{name} gives no version")).reason(error.headline())
            })?;

        let is_newest =
            catalog.outline(component)?.versions.iter().all(|known| known.major <= version.major);
        let mut findings = Self {
            compiler: ProbedCompiler::new(name, component, version),
            undecided: BTreeMap::new(),
            skipped: BTreeMap::new(),
            unlike_targets: Vec::new(),
        };
        for (capability, test) in &suite.tests {
            let ran = Ran { name: capability, test, read };
            let processor = catalog.targets().processor(capability);
            let answer = match ran.answer() {
                Ok(true) => findings.check_object(&ran, processor, is_newest),
                other => other,
            };
            match answer {
                Ok(has) => {
                    findings.compiler.capabilities.insert(capability.clone(), has);
                }
                Err(why) => {
                    findings.undecided.insert(capability.clone(), why.to_string());
                }
            }
        }
        let untested = catalog.unprobed(&findings.compiler).into_iter();
        let untested = untested.filter(|name| !suite.tests.contains_key(*name)).map(|name| {
            let why = suite.untested.get(name).map_or("it has no test", String::as_str);
            (name.to_owned(), why.to_owned())
        });
        findings.skipped = untested.collect();
        Ok(findings)
    }

    /// Whether the code object is of the version that was asked for.
    fn check_object(
        &mut self,
        ran: &Ran<'_>,
        processor: Option<&Processor>,
        is_newest: bool,
    ) -> Result<bool> {
        let Some(file) = &ran.test.object else { return Ok(true) };
        let header = ran.file(file).and_then(|bytes| Header::find(&bytes));
        let header = header.ok_or_else(|| Error::failed(format!("{file} has no code object")))?;
        if let Some(Processor { name, elf_machine, xnack, sramecc, .. }) = processor {
            let mut unlike = |what: String| {
                let compiler = &self.compiler.name;
                let sentence = format!(
                    "{compiler} gives {name} {what}; manifests/targets.toml says otherwise"
                );
                self.unlike_targets.push(sentence);
            };
            if header.machine != *elf_machine {
                unlike(format!("the ELF machine {:#04x}", header.machine));
            }
            let claims = [("xnack", *xnack), ("sramecc", *sramecc)];
            for (seen, (feature, claimed)) in header.features.into_iter().flatten().zip(claims) {
                // An older compiler may not know of a feature yet.
                if seen != claimed && (seen || is_newest) {
                    unlike(format!("{}`{feature}`", if seen { "" } else { "no " }));
                }
            }
        }
        Ok(ran.test.code_object.is_none_or(|version| version == header.version))
    }
}
