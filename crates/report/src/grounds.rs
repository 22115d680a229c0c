//! How far a cell's answer has been tried. Nothing counts unless it is of that very set and GPU.

use rocsmith_catalog::{Answer, Catalog, Premise, Processor, Resolution, Strength, Survey};

use crate::axes::{DEVICE_LIBS, GEMM};
use crate::library::Library;
use crate::test_level::TestLevel;

pub(crate) struct Grounds {
    pub evidence: TestLevel,
    pub disputed: bool,
    pub sentences: Vec<String>,
}

impl Grounds {
    pub(crate) fn of(
        catalog: &Catalog,
        survey: &Survey,
        gpu: &Processor,
        compiler: &str,
        built: &[Library],
    ) -> Self {
        let mut grounds =
            Self { evidence: TestLevel::Declared, disputed: false, sentences: vec![] };
        grounds.add_probe(catalog, survey, compiler);
        if let Answer::Compatible(set) = &survey.answer {
            grounds.add_builds(set, gpu, built);
            if grounds.evidence < TestLevel::Built {
                grounds.sentences.push(weakest_fact(set));
            }
        }
        grounds
    }

    /// A yes is probed if all that it needs of the compiler was seen there, and a no if something
    /// that it needs was seen to be missing.
    fn add_probe(&mut self, catalog: &Catalog, survey: &Survey, compiler: &str) {
        let premise = survey
            .premises
            .iter()
            .find(|premise| premise.component == compiler && !premise.is_patched);
        let Some(Premise { version, capabilities, .. }) = premise else { return };
        let Some(probed) = catalog.probed(compiler, version) else { return };
        let is_yes = matches!(survey.answer, Answer::Compatible(_));
        let seen = capabilities.iter().filter(|name| probed.has(name) == Some(is_yes));
        let seen = Vec::from_iter(seen.map(String::as_str));
        if seen.len() == capabilities.len() || !is_yes && !seen.is_empty() {
            let verb = if is_yes { "have" } else { "lack" };
            let list = seen.join(", ");
            self.evidence = TestLevel::Probed;
            self.sentences
                .push(format!("{} ({}) was seen to {verb} {list}", probed.name, probed.version));
        }
    }

    fn add_builds(&mut self, set: &Resolution, gpu: &Processor, built: &[Library]) {
        // Of rocBLAS and HIP, a build compiles nothing.
        if ![GEMM, DEVICE_LIBS].contains(&&*set.component) {
            return;
        }
        // A generic target's library is evidence for that target, not for its members' own.
        let is_for_gpu = |library: &&Library| library.target.split(':').next() == Some(&gpu.name);
        let own =
            Vec::from_iter(built.iter().filter(is_for_gpu).filter(|library| is_of(set, library)));
        // A generic target is as far as the member that has been tried least.
        let best = |name| {
            own.iter().filter(|library| library.gpu == name).max_by_key(|library| library.evidence)
        };
        let Some(each) = gpu.gpus().map(best).collect::<Option<Vec<_>>>() else { return };
        let Some(library) = each.into_iter().min_by_key(|library| library.evidence) else { return };
        let Library { target, stack, coverage: [served, all], simulated, .. } = library;
        if set.component == DEVICE_LIBS {
            // The kernels call too little of the device libraries to count as running them.
            self.evidence = TestLevel::Built;
            self.sentences.push(format!("it was built on {stack}, for the library of {target}"));
            return;
        }
        self.disputed = own.iter().any(|library| library.disputed);
        let ceiling = if self.disputed { TestLevel::Simulated } else { TestLevel::Hardware };
        self.evidence = library.evidence.min(ceiling);
        self.sentences.extend([
            format!("{target} was built on {stack}, with {served} of {all} problem types"),
            format!("on the simulator as {}: {simulated}", library.gpu),
            match (self.disputed, self.evidence) {
                (true, _) => "it failed on a GPU: see the libraries",
                (_, TestLevel::Hardware) => "it passed on a GPU: see the libraries",
                _ if gpu.is_generic() => "it has not run on each of its GPUs",
                _ => "no GPU has run this set",
            }
            .to_owned(),
        ]);
    }
}

/// Whether `library` was compiled from the versions and patches of `set`.
fn is_of(set: &Resolution, library: &Library) -> bool {
    let is_in_set = |id: &&String| {
        id.split('/').next().is_some_and(|component| set.versions.contains_key(component))
    };
    library.compiled
        && set.versions.iter().all(|(name, version)| library.versions.get(name) == Some(version))
        && set.patches.iter().map(|patch| &patch.id).eq(library.patches.iter().filter(is_in_set))
        && (set.component != GEMM || set.code_object_version == Some(library.code_object_version))
}

fn weakest_fact(set: &Resolution) -> String {
    let fact = set.facts.iter().find(|fact| fact.citation.strength == set.strength);
    match (set.strength, fact) {
        (Strength::Measured, _) => "every fact behind this was seen in the thing itself".to_owned(),
        (Strength::Inferred, Some(fact)) => {
            format!("this is inferred, and not seen: {}", fact.claim)
        }
        (Strength::Unverified, Some(fact)) => format!("no source confirms this: {}", fact.claim),
        _ => "every fact behind this was seen, or is stated by a source".to_owned(),
    }
}
