//! A logic file with every field kept, so that it can be written again.

use std::collections::BTreeMap;

use rocsmith_diagnostic::Result;

use super::parse::{Logic, TunedSize, read};
use super::variant::Variant;
use crate::tensile::problem::Alternate;
use crate::tensile::yaml::{LineError, Node};

/// These tell a file's solutions apart, and say nothing of a kernel.
const LABELS: [&str; 2] = ["SolutionIndex", "SolutionNameMin"];

/// The whole content of a logic file. Comments are lost.
#[derive(Debug, Clone)]
pub struct Document {
    pub(super) name: String,
    pub(super) logic: Logic,
    pub(super) version: String,
    pub(super) devices: Vec<Node>,
    pub(super) solutions: Vec<Node>,
    schedule: Node,
    problem: Node,
    index_order: Node,
}

impl Document {
    /// Reads the file called `name`. It accepts what [`Logic::parse`] does.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        read(name, bytes, |root| Self::from_yaml(name, root))
    }

    fn from_yaml(name: &str, root: Node) -> Result<Self, LineError> {
        let logic = Logic::from_yaml(&root)?;
        let mut parts = root.into_items().into_iter();
        let [version, schedule, _, devices, problem, solutions, index_order] =
            std::array::from_fn(|_| parts.next().expect("`Logic` has counted the parts"));
        let version =
            version.get("MinimumRequiredVersion").map_or(Ok("4.0.0"), Node::text)?.to_owned();
        let devices = devices.into_items();
        let solutions = solutions.into_items();
        Ok(Self {
            name: name.to_owned(),
            logic,
            version,
            devices,
            solutions,
            schedule,
            problem,
            index_order,
        })
    }

    /// What a build reads from it.
    pub fn into_logic(self) -> Logic {
        self.logic
    }

    /// The same solutions with other `rows`, which were ranked for `processor` and `variant`.
    pub fn with_table(
        mut self,
        processor: &str,
        variant: Variant,
        rows: Vec<TunedSize>,
        modelled: bool,
    ) -> Self {
        if self.logic.processor.as_deref() != Some(processor) {
            self.devices.clear();
        }
        let processor = Some(processor.to_owned());
        self.logic = Logic { processor, variant, sizes: rows, modelled, ..self.logic };
        self
    }

    /// The solutions that rows name, each once, and each row's position among those.
    fn used(&self) -> (Vec<&Node>, BTreeMap<usize, usize>) {
        let mut positions = BTreeMap::from_iter(self.logic.sizes.iter().map(|row| (row.tuning, 0)));
        let mut used = Vec::new();
        let mut seen = BTreeMap::new();
        for (&old, new) in &mut positions {
            *new = *seen.entry(identity(&self.solutions[old])).or_insert_with(|| {
                used.push(&self.solutions[old]);
                used.len() - 1
            });
        }
        (used, positions)
    }

    /// The file in Tensile's layout, without the solutions that repeat another or have no row.
    pub fn to_yaml(&self) -> String {
        let Logic { processor, variant, modelled, sizes, .. } = &self.logic;
        // Tensile reads no other field of this mapping, and so passes over the mark.
        let mark = if *modelled { ", Modelled: true" } else { "" };
        let version = Node::word(&self.version).flow();
        let mut text = format!("- {{MinimumRequiredVersion: {version}{mark}}}\n");
        let mut gpu = Node::word(processor.as_deref().unwrap_or("fallback")).flow();
        if variant.compute_units.is_some() || variant.apu.is_some() {
            let units = variant.compute_units.map(|count| format!(", CUCount: {count}"));
            let apu = variant.apu.map(|apu| format!(", IsAPU: {}", u8::from(apu)));
            gpu = format!(
                "{{Architecture: {gpu}{}}}",
                String::from_iter(units.into_iter().chain(apu))
            );
        }
        let devices = Vec::from_iter(self.devices.iter().map(Node::flow)).join(", ");
        text += &format!("- {}\n- {gpu}\n- [{devices}]\n- ", self.schedule.flow());
        self.problem.block(2, &mut text);

        let (used, positions) = self.used();
        let bullet = |position| if position == 0 { "- - " } else { "  - " };
        let none = if sizes.is_empty() { "- []\n" } else { "" };
        for (position, &solution) in used.iter().enumerate() {
            text += bullet(position);
            let index = position.to_string();
            solution.with_field("SolutionIndex", Node::word(&index)).block(4, &mut text);
        }
        text += &format!("{none}- {}\n{none}", self.index_order.flow());
        for (position, row) in sizes.iter().enumerate() {
            let TunedSize { size: [m, n, k], batches, tuning, speed, leading } = *row;
            let key =
                Vec::from_iter([m, n, batches, k].into_iter().chain(leading.into_iter().flatten()));
            // To PyYAML, a number is a float only if it has a point, and `Display` has no exponent.
            let point = if speed.fract() == 0.0 { ".0" } else { "" };
            let index = positions[&tuning];
            text += &format!("{}- {key:?}\n    - [{index}, {speed}{point}]\n", bullet(position));
        }

        let metric = variant.metric.to_string();
        let last = [
            (variant.alternate != Alternate::Off).then_some("Fp16AltImpl"),
            variant.exact.then_some("Equality"),
            (variant.alternate == Alternate::Round).then_some("Fp16AltImplRound"),
        ];
        let count = last.iter().rposition(Option::is_some).map_or(0, |at| at + 1);
        for part in [None, None, Some(metric.as_str())].iter().chain(&last[..count]) {
            text.extend(["- ", part.unwrap_or("null"), "\n"]);
        }
        text
    }
}

/// The same for two solutions if they have the same parameters, in any order and spelling.
fn identity(node: &Node) -> String {
    if let Ok(fields) = node.fields() {
        let kept = fields.iter().filter(|(key, _)| !LABELS.contains(&key.as_str()));
        return format!(
            "{:?}",
            BTreeMap::from_iter(kept.map(|(key, value)| (key, identity(value))))
        );
    }
    node.switch().map_or_else(|_| node.flow(), |on| u8::from(on).to_string())
}
