//! What a file holds, for the terminal.

use rocsmith_audit::{Contents, Resources, Target};

use super::listing::{Detail, HOW_TO_SEE_KERNELS, RESOURCE_TITLES, resource_numbers};
use crate::output::{columns, listed};

const TITLES: [&str; 12] = [
    "target",
    "objects",
    "bytes",
    "version",
    "kernels",
    "most VGPRs",
    "most LDS",
    "spilling",
    "functions",
    "solutions",
    "rows",
    "bitcode",
];

pub(super) fn render(contents: &Contents, detail: Detail) -> String {
    let mut text = format!("{}: {}, {} bytes", contents.path, contents.kind, contents.bytes);
    match contents.bundles {
        0 => {}
        1 => text += "; 1 bundle",
        count => text += &format!("; {count} bundles"),
    }
    if !contents.compression.is_empty() {
        let methods = Vec::from_iter(contents.compression.iter().map(String::as_str));
        text += &format!(", compressed with {}", methods.join("; "));
    }
    if contents.targets.is_empty() {
        return text + "\nIt has no device code for an AMD GPU.\n";
    }
    text += &format!("\n\n{}\n", summary(contents));
    text += &detail.list("files named", contents.files_named.iter());
    if contents.targets.len() > 1 && detail == Detail::Brief {
        return text + HOW_TO_SEE_KERNELS;
    }
    for (id, target) in &contents.targets {
        text += &detail.list(&format!("{id}: problem types"), target.problem_types.iter());
        text += &kernels(id, target, detail);
    }
    text
}

/// A row for each target, less the columns that are empty.
fn summary(contents: &Contents) -> String {
    let mut rows = vec![Vec::from(TITLES.map(str::to_owned))];
    rows.extend(contents.targets.iter().map(|(id, target)| summary_row(id, target).into()));
    for column in (0..TITLES.len()).rev() {
        if rows[1..].iter().all(|row| row[column].is_empty()) {
            for row in &mut rows {
                row.remove(column);
            }
        }
    }
    columns(&rows, "")
}

fn summary_row(id: &str, target: &Target) -> [String; TITLES.len()] {
    let count = |count: usize| if count == 0 { String::new() } else { count.to_string() };
    let used = || target.kernels.values().flatten();
    let most = |of: fn(&Resources) -> u32| used().map(of).max().map(|number| number.to_string());
    let versions = target.code_object_versions.iter().map(|version| format!("v{version}"));
    [
        id.to_owned(),
        count(target.objects),
        count(target.bytes as usize),
        Vec::from_iter(versions).join(" "),
        target.kernels.len().to_string(),
        most(|kernel| kernel.vgprs).unwrap_or_default(),
        most(|kernel| kernel.lds_bytes).unwrap_or_default(),
        count(used().filter(|kernel| kernel.spilled_vgprs > 0).count()),
        count(target.functions),
        count(target.solutions),
        count(target.rows),
        if target.bitcode.is_empty() { String::new() } else { listed(&target.bitcode) },
    ]
}

fn kernels(id: &str, target: &Target, detail: Detail) -> String {
    let title = format!("{id}: kernels");
    if target.kernels.values().all(Option::is_none) {
        return detail.list(&title, target.kernels.keys());
    }
    let titles = RESOURCE_TITLES.into_iter().chain(["name"]);
    let mut rows = vec![Vec::from_iter(titles.map(str::to_owned))];
    for (name, resources) in target.kernels.iter().take(detail.limit()) {
        let numbers = resources.map(|used| resource_numbers(used).map(|number| number.to_string()));
        rows.push(numbers.unwrap_or_default().into_iter().chain([name.clone()]).collect());
    }
    format!("{title}\n{}{}", columns(&rows, "  "), detail.rest(target.kernels.len()))
}
