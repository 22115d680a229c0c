//! One pair of library files: kernels, and the size tables that choose among them.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{
    Alternate, Library, LibraryFile, Metric, Op, Predicate, Property, Row, TableRow, TunedSize,
    Types, Variant,
};

use crate::choice::Choice;
use crate::custom::Custom;
use crate::kernel::Kernel;
use crate::solution::{alternate_predicates, type_predicates};
use crate::tier::Tier;

/// A kernel's file is named after its shard, so all of a processor's variants share one: they have
/// most of their kernels in common.
#[derive(Debug, Default)]
pub(crate) struct Shard {
    pub kernels: BTreeSet<Kernel>,
    pub custom: BTreeSet<Custom>,
    pub tables: BTreeMap<Variant, Vec<(TunedSize, Choice)>>,
}

/// Both batch modes share a shard, as they do in AMD's library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ShardKey {
    pub tier: Tier,
    pub ops: [Op; 2],
    pub types: Types,
    /// Reversed, since the plain shard suits every call and must be tried last.
    pub alternate: std::cmp::Reverse<Alternate>,
}

impl ShardKey {
    /// The name of the shard's files, less the extension. Fallbacks carry the processor's name
    /// too, unlike AMD's, so that the outputs for several processors can share a folder.
    pub(crate) fn stem(&self, processor: &str) -> String {
        let Types { input, output, high_precision, stochastic_rounding } = self.types;
        format!(
            "TensileLibrary_Type_{}{}{}{}{}_{}{}_{processor}",
            input.letters(),
            output.letters(),
            if high_precision { "_HPA" } else { "" },
            if stochastic_rounding { "_SR" } else { "" },
            match self.alternate.0 {
                Alternate::Off => "",
                Alternate::Truncate => "_Fp16Alt",
                Alternate::Round => "_Fp16AltRnz_Fp16Alt",
            },
            Op::identifier(self.ops),
            if self.tier == Tier::Fallback { "_fallback" } else { "" },
        )
    }

    /// The calls with these transposes that the shard is for.
    pub(crate) fn predicate(&self) -> Predicate {
        let mut value = type_predicates(self.types);
        value.extend(alternate_predicates(self.alternate.0));
        Predicate::And { value }
    }
}

impl Shard {
    /// How many solutions its file has.
    pub(crate) fn solutions(&self) -> u32 {
        (self.kernels.len() + self.custom.len()) as u32
    }

    /// Its `.dat` file, with solutions numbered from `first_index`.
    pub(crate) fn file(&self, first_index: u32, processor: &Processor) -> LibraryFile {
        let templates = self.kernels.iter().copied().map(Choice::Template);
        let all = templates.chain(self.custom.iter().cloned().map(Choice::Custom));
        let indexes: BTreeMap<Choice, u32> = all.zip(first_index..).collect();
        let mut tables = Vec::from_iter(self.tables.iter().filter(|(_, rows)| !rows.is_empty()));
        tables.sort_by_key(|(variant, _)| variant.precedence());
        let rows = tables.into_iter().map(|(variant, rows)| {
            let rows = rows.iter().map(|(row, choice)| (row, indexes[choice]));
            branch(variant, matching(variant.exact, rows))
        });
        LibraryFile {
            solutions: indexes
                .iter()
                .map(|(choice, &index)| choice.solution(index, processor))
                .collect(),
            library: Library::Problem { rows: rows.collect() },
        }
    }
}

/// `table`, for the devices and calls of `variant`.
fn branch(variant: &Variant, table: Library) -> Row {
    let calls = match (variant.metric == Metric::CuEfficiency, variant.exact) {
        (true, _) => Predicate::CuEfficiency,
        (false, true) => Predicate::EqualityMatching,
        (false, false) => Predicate::TruePred,
    };
    // The processor is not named: a rocBLAS that has never heard of it would refuse the file.
    let units = variant.compute_units.map(|value| Predicate::CuCount { value });
    let apu = variant.apu.map(|apu| Predicate::IsApu { value: apu.into() });
    let value = Vec::from_iter(units.into_iter().chain(apu));
    if value.is_empty() {
        return Row { predicate: calls, library: table };
    }
    let predicate = Predicate::AmdGpu { value: Box::new(Predicate::And { value }) };
    let library = Library::Hardware { rows: vec![Row { predicate, library: table }] };
    Row { predicate: calls, library }
}

fn matching<'a>(exact: bool, rows: impl Iterator<Item = (&'a TunedSize, u32)>) -> Library {
    let mut properties = vec![
        Property::FreeSizeA { index: 0 },
        Property::FreeSizeB { index: 0 },
        Property::BoundSize { index: 0 },
    ];
    let rows = rows.map(|(&TunedSize { size: [m, n, k], batches, speed, .. }, index)| TableRow {
        key: if exact { vec![m, n, batches, k] } else { vec![m, n, k] },
        index,
        speed,
    });
    // rocBLAS finds its starting row by binary search.
    let mut table: Vec<_> = rows.collect();
    table.sort_by(|left, right| left.key.cmp(&right.key));
    if exact {
        properties.insert(2, Property::BatchSize { index: 0 });
    }
    let distance = if exact { "Equality" } else { "Euclidean" }.into();
    Library::Matching { properties, table, distance }
}
