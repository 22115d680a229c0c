//! Decides a library's kernels and tables from logic files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Processor, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{ProblemType, Variant};
use serde::Serialize;

use crate::basis::Assessment;
use crate::choice::Choice;
use crate::custom::CustomSource;
use crate::kernel::Kernel;
use crate::logic::{LogicFile, Source};
use crate::parameters::Parameters;
use crate::shard::{Shard, ShardKey};
use crate::tier::Tier;

/// Whose a logic file is. Where its timings are from is another matter: see [`Assessment`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// AMD's, for this processor.
    Amd,
    /// AMD's, for a relative of this processor.
    Borrowed,
    /// rocsmith's, from `tuning/`.
    Rocsmith,
    /// A user's.
    User,
    /// AMD's fallback, which is for any GPU.
    Default,
}

/// What one logic file gives the library.
#[derive(Debug, Clone, Serialize)]
pub struct Coverage {
    /// The problem type, as in the names of logic files.
    pub problem_type: String,
    /// The logic file.
    pub file: String,
    /// Whose file it is.
    pub tuning: Origin,
    /// What its size table rests on.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Solutions in the file.
    pub solutions: usize,
    /// The kernels that they come down to.
    pub kernels: usize,
    /// How many of those use a matrix instruction.
    pub matrix_kernels: usize,
    /// Rows of the size table, all of which are kept.
    pub rows: usize,
    /// How many of those have a kernel that the timing model chose, for rocsmith's tuning.
    pub predicted_rows: usize,
    /// The processor that the file is for, unless it is a fallback file.
    pub processor: Option<String>,
    /// The devices and calls that it is for, in words.
    pub variant: String,
    /// Whether it is a user's file that a model ranked, and no GPU.
    pub modelled: bool,
    /// AMD's hand-written kernels that it names. Their source is not in rocBLAS's, so templates of
    /// the same shapes stand in.
    pub replaced_custom_kernels: Vec<String>,
    /// The custom kernels that it names, and that are built from the source beside it.
    pub custom_kernels: Vec<String>,
    #[serde(skip)]
    is_general: bool,
}

/// Everything about a library that does not take a compiler.
#[derive(Debug)]
pub struct LibraryPlan {
    pub(crate) target: TargetId,
    pub(crate) shards: BTreeMap<ShardKey, Shard>,
    /// The sources of the custom kernels, by name.
    pub(crate) sources: BTreeMap<String, CustomSource>,
    coverage: Vec<Coverage>,
    parameters: Parameters,
}

impl LibraryPlan {
    /// Plans the library for `target`, for those of rocBLAS's problem types that are `wanted`.
    pub fn new(target: &TargetId, files: &[LogicFile], wanted: &[ProblemType]) -> Result<Self> {
        let processor = target.processor();
        let mut used =
            Vec::from_iter(files.iter().filter(|file| wanted.contains(&file.logic.problem)));
        // Rows of one size stay in file order, which must not depend on names or on whose file it is.
        used.sort_by_key(|file| (file.logic.problem, &file.logic.processor, file.logic.variant));
        let mut plan = Self {
            target: target.clone(),
            shards: BTreeMap::new(),
            sources: BTreeMap::new(),
            coverage: Vec::new(),
            parameters: Parameters::of(used.iter().map(|file| &file.logic)),
        };
        for file in used {
            plan.add(file, processor)?;
        }
        Ok(plan)
    }

    fn add(&mut self, file: &LogicFile, processor: &Processor) -> Result<()> {
        let LogicFile { name, logic, source, custom_sources, .. } = file;
        let problem = logic.problem;
        let (tier, choices) = file.choices(processor)?;
        for (kernel, source) in custom_sources {
            if self
                .sources
                .insert(kernel.clone(), source.clone())
                .is_some_and(|earlier| earlier != *source)
            {
                return Err(Error::bad_input(format!("two custom kernels are called {kernel}"))
                    .reason(format!("{name} has other sources beside it than an earlier file"))
                    .hint("rename one"));
            }
        }
        let distinct: BTreeSet<_> = choices.iter().map(Choice::code).collect();
        let named =
            BTreeSet::from_iter(logic.custom_kernels.values().map(|kernel| kernel.name.clone()));
        let (custom_kernels, replaced_custom_kernels) =
            named.into_iter().partition(|name| custom_sources.contains_key(name));
        self.coverage.push(Coverage {
            problem_type: problem.to_string(),
            file: name.clone(),
            tuning: match tier {
                _ if *source == Source::User => Origin::User,
                _ if *source == Source::Rocsmith => Origin::Rocsmith,
                Tier::Tuned if logic.processor.as_ref() == Some(&processor.name) => Origin::Amd,
                Tier::Tuned => Origin::Borrowed,
                Tier::Fallback => Origin::Default,
            },
            assessment: file.assessment(&processor.name),
            solutions: choices.len(),
            kernels: distinct.len(),
            matrix_kernels: distinct.iter().filter(|code| code.uses_matrix_instruction()).count(),
            rows: logic.sizes.len(),
            predicted_rows: file.predicted_rows(),
            processor: logic.processor.clone(),
            variant: logic.variant.to_string(),
            modelled: logic.modelled,
            replaced_custom_kernels,
            custom_kernels,
            is_general: logic.variant == Variant::default(),
        });
        if !distinct.is_empty() {
            let alternate = Reverse(logic.variant.alternate);
            let key = ShardKey { tier, ops: problem.ops, types: problem.types, alternate };
            let shard = self.shards.entry(key).or_default();
            // Solutions that no row names are built too, so that editing rows compiles nothing.
            for choice in &choices {
                match choice {
                    Choice::Template(kernel) => shard.kernels.insert(*kernel),
                    Choice::Custom(kernel) => shard.custom.insert(kernel.clone()),
                };
            }
            let table = shard.tables.entry(logic.variant).or_default();
            table.extend(logic.sizes.iter().map(|row| (*row, choices[row.tuning].clone())));
        }
        Ok(())
    }

    /// A portable kernel for each problem type that it serves, and that every GPU can.
    pub(crate) fn portable_kernels(&self) -> Vec<Kernel> {
        let mut problems = BTreeSet::new();
        for shard in self.shards.values() {
            problems.extend(shard.kernels.iter().map(|kernel| kernel.problem));
        }
        problems.retain(|problem| !problem.types.input.needs_cdna3());
        problems.into_iter().map(Kernel::portable).collect()
    }

    /// The target that the library is for.
    pub fn target(&self) -> &TargetId {
        &self.target
    }

    /// Whether it has a custom kernel that may include HIP's headers.
    pub fn needs_hip(&self) -> bool {
        self.sources.values().any(|source| !source.is_assembly())
    }

    /// What each logic file gives the library.
    pub fn coverage(&self) -> &[Coverage] {
        &self.coverage
    }

    /// What became of the tuned parameters.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }
}

impl Coverage {
    /// Whether the file is for every device, size and call.
    pub fn is_general(&self) -> bool {
        self.is_general
    }
}
