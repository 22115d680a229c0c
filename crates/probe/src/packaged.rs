//! Probes locked compilers, each in its own sysroot.

use rocsmith_build::{Data, TOOLCHAIN, locked_sysroot};
use rocsmith_catalog::{Catalog, Compiler, Host, Lock, Stack, Test};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Action, Engine, Sysroot, Tree};

use crate::batch::{Batch, Ran, SCRIPT, TESTS};
use crate::findings::{self, Findings, WRITE_BITCODE};

const LIBRARY: &str = "library.bc";

/// A locked compiler, and the sysroot that it runs in.
#[derive(Debug, Clone)]
pub struct Packaged {
    name: String,
    component: String,
    package: Option<String>,
    sysroot: Sysroot,
    bin: String,
    suffix: String,
}

impl Packaged {
    /// The compiler that `manifests/probes/compilers.toml` calls `name`.
    pub fn listed(data: &Data, catalog: &Catalog, name: &str) -> Result<Self> {
        let Compiler { component, stack, bin, suffix, .. } = catalog.probes().compiler(name)?;
        let stack = catalog.lockable(Some(stack))?;
        Self::new(data, stack, name, [name, component, bin, suffix])
    }

    /// The compiler of a build stack, in the sysroot that builds use.
    pub fn of_stack(data: &Data, stack: &Stack) -> Result<Self> {
        let name = stack.components.get("llvm").and_then(|supply| supply.package.as_deref());
        let missing = || Error::failed(format!("the stack {} has no compiler", stack.name));
        let bin = format!("{}/bin", stack.llvm_prefix);
        Self::new(data, stack, TOOLCHAIN, [name.ok_or_else(missing)?, "llvm", &bin, ""])
    }

    fn new(data: &Data, stack: &Stack, layer: &str, words: [&str; 4]) -> Result<Self> {
        let [name, component, bin, suffix] = words.map(str::to_owned);
        let host = Host::current()?;
        let lock = Lock::load(&data.files, stack)?;
        let package =
            lock.packages(stack, host, layer)?.iter().find(|package| package.name == name);
        let package = package.map(|package| package.version.clone());
        let sysroot = locked_sysroot(stack, &lock, host, layer)?;
        Ok(Self { name, component, package, sysroot, bin, suffix })
    }

    /// The version of its Debian package.
    pub fn package(&self) -> Option<&str> {
        self.package.as_deref()
    }

    fn action(&self, engine: &Engine, batch: &Batch) -> Result<Action> {
        let mut inputs = Tree::new();
        for (path, bytes) in &batch.files {
            inputs.insert_bytes(engine.store(), path, bytes)?;
        }
        let line = ["sh", SCRIPT, &self.bin, &self.suffix];
        let action = Action::new(format!("probe {}", self.name), &self.sysroot, line);
        Ok(action.inputs(inputs).output(TESTS))
    }
}

/// A compiler whose tests wrote bitcode.
struct Writer<'a> {
    /// Its place among all the compilers.
    index: usize,
    compiler: &'a Packaged,
    /// The test in which it links a library.
    link: &'a Test,
    library: Vec<u8>,
}

/// Runs each compiler's tests, and then has it link the bitcode that each of them wrote.
pub fn probe_packaged(
    engine: &Engine,
    catalog: &Catalog,
    compilers: &[Packaged],
) -> Result<Vec<Findings>> {
    let suites = compilers.iter().map(|compiler| findings::suite(catalog, &compiler.component));
    let suites = suites.collect::<Result<Vec<_>>>()?;
    let actions = compilers.iter().zip(&suites);
    let actions = actions.map(|(compiler, suite)| compiler.action(engine, &findings::batch(suite)));
    let outcomes = engine.run_all("probe", &actions.collect::<Result<Vec<_>>>()?)?;

    let mut all = Vec::new();
    let mut writers = Vec::new();
    for ((compiler, suite), outcome) in compilers.iter().zip(&suites).zip(&outcomes) {
        let files = contents(engine, &outcome.outputs)?;
        let read = &|path: &str| files.get(path).cloned();
        let mut findings = Findings::read(catalog, &compiler.name, &compiler.component, read)?;
        findings.compiler.package.clone_from(&compiler.package);
        if let Some([write, link]) = &suite.bitcode {
            let ran = Ran { name: WRITE_BITCODE, test: write, read };
            let missing = || Error::failed(format!("there is no {LIBRARY}"));
            let library = ran.answer().and_then(|_| ran.file(LIBRARY).ok_or_else(missing));
            let failed =
                |error: Error| error.context(format!("{} wrote no bitcode", compiler.name));
            let library = library.map_err(failed)?;
            writers.push(Writer { index: all.len(), compiler, link, library });
        }
        all.push(findings);
    }
    link_each_others(engine, &writers, &mut all)?;
    Ok(all)
}

/// Has each of `writers` link the library of every one, and adds the answers to its findings.
fn link_each_others(engine: &Engine, writers: &[Writer<'_>], all: &mut [Findings]) -> Result<()> {
    let actions = writers.iter().map(|reader| {
        let mut batch = Batch::default();
        for Writer { compiler, library, .. } in writers {
            batch.add(&compiler.name, reader.link);
            batch.add_file(&compiler.name, LIBRARY, library.clone());
        }
        reader.compiler.action(engine, &batch)
    });
    let outcomes = engine.run_all("link bitcode", &actions.collect::<Result<Vec<_>>>()?)?;
    for (reader, outcome) in writers.iter().zip(outcomes) {
        let files = contents(engine, &outcome.outputs)?;
        let findings = &mut all[reader.index];
        for name in writers.iter().map(|writer| &writer.compiler.name) {
            let ran = Ran { name, test: reader.link, read: &|path| files.get(path).cloned() };
            match ran.answer() {
                Ok(links) => {
                    findings.compiler.bitcode.insert(name.clone(), links);
                }
                Err(why) => {
                    findings.undecided.insert(format!("the bitcode of {name}"), why.to_string());
                }
            }
        }
    }
    Ok(())
}

fn contents(engine: &Engine, tree: &Tree) -> Result<rocsmith_catalog::Files> {
    tree.iter().map(|(path, _)| Ok((path.to_owned(), tree.read(engine.store(), path)?))).collect()
}
