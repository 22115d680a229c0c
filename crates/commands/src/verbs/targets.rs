use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use rocsmith_build::{Buildable, GEMM, RecordedTuning, can_build};
use rocsmith_catalog::{Answer, Device, Figure, Processor, Request, TargetId, Verdict};
use rocsmith_diagnostic::Result;
use rocsmith_gemm::{Assessment, Basis};
use serde_json::{Value, json};

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// A gfx name, a family or a product, or a part of one
    query: Vec<String>,
    /// The stack whose answer is shown [default: the first that supplies gemm]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let targets = context.catalog.targets();
        let manifest = context.catalog.stack(self.stack.as_deref())?;
        let stack = &manifest.name;
        let recorded = RecordedTuning::of(&context.data, &context.catalog, manifest);
        let mut lines =
            vec![["target", "design", stack, "build", "tuning", "products"].map(String::from)];
        let mut rows = Vec::new();
        let processors = targets.query(&self.query.join(" "))?;
        let is_listed =
            |target: &TargetId| processors.iter().any(|each| each.name == target.processor().name);
        let listed = Vec::from_iter(targets.all().filter(is_listed));
        let stacks = Buildable::of_component(&context.data, &context.catalog, GEMM, &listed);
        let buildable = BTreeSet::from_iter(stacks.into_iter().flat_map(|stack| stack.gpus));
        for &processor in &processors {
            let target = targets.parse_one(&processor.name)?;
            let is_buildable = buildable.contains(&processor.name);
            let request = Request { stack: Some(stack.clone()), ..Request::new(vec![target]) };
            let (verdict, word) = match context.catalog.resolve(&request)? {
                Answer::Compatible(set) if set.patches.is_empty() => (Verdict::Yes, "yes"),
                Answer::Compatible(_) => (Verdict::Yes, "yes, patched"),
                Answer::Conflict(conflict) => (
                    conflict.verdict,
                    if conflict.verdict == Verdict::No { "no" } else { "unknown" },
                ),
            };
            let tuning = match &recorded {
                Some(recorded) if can_build(processor) => Some(recorded.by_types(processor)),
                _ => None,
            };
            lines.push([
                processor.name.clone(),
                processor.architecture.to_string(),
                word.into(),
                if is_buildable { "yes" } else { "no" }.into(),
                tuning.as_ref().map_or_else(|| unassessed_tuning(processor), tuning_in_words),
                products(processor),
            ]);
            let mut row = json!(processor);
            row["verdict"] = json!(verdict);
            row["can_build"] = is_buildable.into();
            row["tuning"]["types"] = json!(tuning.as_ref().map(tuning_as_json));
            let amds = recorded.as_ref().filter(|_| can_build(processor));
            row["tuning"]["amd_types"] =
                json!(amds.map(|recorded| tuning_as_json(&recorded.amds_by_types(processor))));
            row["devices"] = json!(context.catalog.devices_of(&processor.name));
            rows.push(row);
        }
        let width = lines.iter().map(|[.., tuning, _]| tuning.len()).max().unwrap_or(0) + 2;
        let mut text = String::new();
        for [name, design, verdict, build, tuning, products] in lines {
            let line =
                format!("{name:<17}{design:<10}{verdict:<14}{build:<7}{tuning:<width$}{products}");
            text += line.trim_end();
            text.push('\n');
        }
        if let [only] = processors[..] {
            text += &device_table(context.catalog.devices_of(&only.name));
        }
        Ok(Reply::new(text, json!({ "stack": stack, "targets": rows })))
    }
}

/// For each set of types, how many of its problem types have each basis.
type Tuning = BTreeMap<String, BTreeMap<Assessment, usize>>;

/// As in `measured, copied from gfx1030`. The default is named only if there is nothing else.
fn tuning_in_words(tuning: &Tuning) -> String {
    let mut sources = BTreeMap::<_, BTreeSet<_>>::new();
    for assessment in tuning.values().flat_map(BTreeMap::keys) {
        sources.entry(assessment.basis).or_default().extend(assessment.measured_on.as_deref());
    }
    if sources.len() > 1 {
        sources.remove(&Basis::Default);
    }
    let words = sources.into_iter().map(|(basis, gpus)| match basis {
        Basis::Copied | Basis::Borrowed => {
            format!("{basis} from {}", Vec::from_iter(gpus).join("/"))
        }
        _ => basis.to_string(),
    });
    Vec::from_iter(words).join(", ")
}

fn tuning_as_json(tuning: &Tuning) -> Value {
    let entry = |(assessment, count): (&Assessment, &usize)| {
        let mut entry = json!(assessment);
        entry["problem_types"] = json!(count);
        entry
    };
    let sets =
        tuning.iter().map(|(types, counts)| (types, Value::from_iter(counts.iter().map(entry))));
    Value::from_iter(sets)
}

/// What the manifests alone say, for a source of rocBLAS that only a build has compared.
fn unassessed_tuning(processor: &Processor) -> String {
    match (processor.tuning.logic.first(), &processor.tuning.borrow_from) {
        (Some(folder), _) => format!("unknown, in AMD's {folder}"),
        (None, Some(relative)) => format!("borrowed from {relative}"),
        (None, None) => "none".into(),
    }
}

fn products(processor: &Processor) -> String {
    let products = processor.products.iter().map(|product| product.name.as_str());
    let members = processor.members.iter().map(String::as_str);
    products.chain(members).collect::<Vec<_>>().join(", ")
}

/// A line for each device, after an empty line and the headings. Empty if there is no device.
fn device_table(devices: &[Device]) -> String {
    if devices.is_empty() {
        return String::new();
    }
    let mut lines = vec![["device", "CUs", "MHz", "L2 KiB", "L3 MiB", "GB/s"].map(String::from)];
    for device in devices {
        let cell = |figure, value: u32| {
            format!("{value}{}", if device.unverified.contains(&figure) { "?" } else { "" })
        };
        let mut l2 = cell(Figure::L2Kib, device.l2_kib);
        if device.dies > 1 {
            l2 = format!("{} x {l2}", cell(Figure::Dies, device.dies));
        }
        lines.push([
            format!("{}{}", device.name, if device.default { " (default)" } else { "" }),
            cell(Figure::ComputeUnits, device.compute_units),
            cell(Figure::ClockMhz, device.clock_mhz),
            l2,
            device.l3_mib.map_or_else(|| "none".into(), |size| cell(Figure::L3Mib, size)),
            cell(Figure::MemoryGbPerS, device.memory_gb_per_s),
        ]);
    }
    let has_unverified = lines.iter().flatten().any(|cell| cell.ends_with('?'));
    let width = lines.iter().map(|[name, ..]| name.len()).max().unwrap_or(0) + 2;
    let mut text = String::from("\n");
    for [name, units, clock, l2, l3, bandwidth] in lines {
        text += &format!("{name:<width$}{units:<6}{clock:<7}{l2:<12}{l3:<8}{bandwidth}\n");
    }
    if has_unverified {
        text += "note: no source confirms a figure with `?`\n";
    }
    text
}
