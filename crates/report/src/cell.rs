//! What one cell says: the resolver's answer in sentences, and the evidence for it.

use rocsmith_build::{Data, versions_unlike};
use rocsmith_catalog::{self as catalog, Catalog, Premise, Request, Resolution};
use rocsmith_diagnostic::Result;

use crate::axes::GEMM;
use crate::grounds::Grounds;
use crate::library::Library;
use crate::model::{Answer, Verdict};

/// `request` is for one GPU, and names a version of `compiler`.
pub(crate) fn answer(
    data: &Data,
    catalog: &Catalog,
    request: &Request,
    compiler: &str,
    built: &[Library],
) -> Result<Answer<String>> {
    let survey = catalog.survey(request)?;
    let gpu = request.targets[0].processor();
    let Grounds { evidence, disputed, sentences: grounds } =
        Grounds::of(catalog, &survey, gpu, compiler, built);
    let mut set = Vec::new();
    let mut patches = Vec::new();
    let mut commands = Vec::new();
    let (verdict, reasons, hints) = match survey.answer {
        catalog::Answer::Compatible(found) => {
            let versions = found.versions.iter().filter(|(name, _)| *name != GEMM);
            set.extend(versions.map(|(name, version)| format!("{name} {version}")));
            set.extend(
                found.code_object_version.map(|version| format!("code object version {version}")),
            );
            patches.extend(found.patches.iter().map(|patch| patch.id.clone()));
            commands.extend(build_command(data, catalog, request, &found));
            let verdict = if patches.is_empty() { Verdict::Yes } else { Verdict::Patches };
            (verdict, why_it_works(&found, &survey.premises), Vec::new())
        }
        catalog::Answer::Conflict(conflict) => {
            let is_no = conflict.verdict == catalog::Verdict::No;
            (if is_no { Verdict::No } else { Verdict::Unknown }, conflict.reasons, conflict.hints)
        }
    };
    Ok(Answer { verdict, evidence, disputed, set, patches, reasons, hints, grounds, commands })
}

/// The command that builds exactly `set`, which answers a `request` in a stack's row.
fn build_command(
    data: &Data,
    catalog: &Catalog,
    request: &Request,
    set: &Resolution,
) -> Option<String> {
    let stack = catalog.stack(Some(request.stack.as_ref()?)).ok()?;
    let differs = |pair: &String| {
        let name = pair.split('=').next().unwrap_or(pair);
        stack.components.get(name).map(|supply| &supply.version) != set.versions.get(name)
    };
    let mut request = request.clone();
    request.with.retain(differs);
    let others = versions_unlike(data, catalog, &request, set).ok()?;
    others.is_empty().then(|| request.command("build"))
}

/// What the patches are for. With none, what each component has that the others need.
fn why_it_works(set: &Resolution, premises: &[Premise]) -> Vec<String> {
    if !set.patches.is_empty() {
        return set.patches.iter().filter_map(|patch| patch.reasons.first().cloned()).collect();
    }
    let has = |Premise { component, version, capabilities, .. }: &Premise| {
        format!("{component} {version} has what is needed of it: {}", capabilities.join(", "))
    };
    premises.iter().map(has).collect()
}
