//! What the resolver says of a stack, before and after its versions change.

use rocsmith_catalog::{Answer, Catalog, Request, Stack, Strength, Verdict};
use rocsmith_diagnostic::Result;
use serde::Serialize;

/// The resolver's answer, in short.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// Whether the stack's versions work together.
    pub verdict: Verdict,
    /// The patches that they need for that.
    pub patches: Vec<String>,
    /// For a yes, how well the weakest fact that it rests on is known.
    pub strength: Option<Strength>,
}

/// The GPUs for which one component had one outcome, and now has one.
#[derive(Debug, Clone, Serialize)]
pub struct Verdicts {
    /// The component.
    pub component: String,
    /// The GPUs' processors.
    pub targets: Vec<String>,
    /// With the old versions.
    pub before: Outcome,
    /// With the new ones.
    pub after: Outcome,
    /// What now stands in the way, for the first of the targets.
    pub reasons: Vec<String>,
}

/// Asks both catalogs about each component of `stack`, for each GPU.
pub(super) fn compare(old: &Catalog, new: &Catalog, stack: &Stack) -> Result<Vec<Verdicts>> {
    let mut groups = Vec::<Verdicts>::new();
    for component in stack.components.keys() {
        for processor in new.targets().processors() {
            let mut request = Request::new(vec![new.targets().parse_one(&processor.name)?]);
            request.component = Some(component.clone());
            request.stack = Some(stack.name.clone());
            let (before, _) = ask(old, &request)?;
            let (after, reasons) = ask(new, &request)?;

            let target = processor.name.clone();
            let alike = groups.iter_mut().find(|group| {
                group.component == *component && group.before == before && group.after == after
            });
            match alike {
                Some(group) => group.targets.push(target),
                None => {
                    let component = component.clone();
                    let targets = vec![target];
                    groups.push(Verdicts { component, targets, before, after, reasons });
                }
            }
        }
    }
    Ok(groups)
}

fn ask(catalog: &Catalog, request: &Request) -> Result<(Outcome, Vec<String>)> {
    Ok(match catalog.resolve(request)? {
        Answer::Compatible(set) => {
            let patches = set.patches.into_iter().map(|patch| patch.id).collect();
            (Outcome { verdict: Verdict::Yes, patches, strength: Some(set.strength) }, Vec::new())
        }
        Answer::Conflict(conflict) => (
            Outcome { verdict: conflict.verdict, patches: Vec::new(), strength: None },
            conflict.reasons,
        ),
    })
}
