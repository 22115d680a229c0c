//! A fault of an install, with its consequence, its remedy and its waiver.

use std::collections::BTreeMap;

use rocsmith_catalog::Waiver;
use serde::Serialize;

use super::kinds;

/// One fault.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// Its kind, its file and what is wrong there.
    #[serde(flatten)]
    pub found: rocsmith_kernel_check::Finding,
    pub(crate) target: String,
    pub(crate) library: String,
    /// What a user would meet.
    pub consequence: &'static str,
    /// What mends it.
    pub remedy: String,
    /// The reason of the waiver that accepts it.
    pub waived: Option<String>,
}

impl Finding {
    /// `target` and `build_command` are empty where the fault is not one GPU's.
    pub(super) fn new(
        found: rocsmith_kernel_check::Finding,
        target: &str,
        build_command: &str,
        library: &str,
        waivers: &[Waiver],
    ) -> Self {
        let (consequence, remedy) = kinds::explain(found.id, build_command);
        let mut finding = Self {
            found,
            target: target.to_owned(),
            library: library.to_owned(),
            consequence,
            remedy,
            waived: None,
        };
        let waiver = waivers.iter().find(|waiver| finding.is_accepted_by(waiver));
        finding.waived = waiver.map(|waiver| waiver.reason.clone());
        finding
    }

    pub(super) fn is_accepted_by(&self, waiver: &Waiver) -> bool {
        waiver.accepts(self.found.id, &self.found.file, &self.target, &self.found.message)
    }
}

/// Groups findings by the reason for which they are waived, and by their ID.
pub fn by_kind(findings: &[Finding]) -> BTreeMap<(Option<&str>, &str), Vec<&Finding>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        kinds.entry((finding.waived.as_deref(), finding.found.id)).or_default().push(finding);
    }
    kinds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiver_accepts_only_its_kind_and_is_listed_after_open_findings() {
        let text = b"format = 1\n[[waive]]\nid = \"missing-file\"\nreason = \"Ours\"";
        let waivers = Waiver::read_all("waivers.toml", text, &kinds::finding_ids()).unwrap();
        let findings = [kinds::MISSING_FILE, kinds::WRONG_TARGET].map(|id| {
            let found = rocsmith_kernel_check::Finding::new(id, "a.co", String::from("bad"));
            Finding::new(found, "gfx1100", "", "library", &waivers)
        });
        let groups = Vec::from_iter(by_kind(&findings).into_keys());
        assert_eq!(groups, [(None, "wrong-target"), (Some("Ours"), "missing-file")]);
    }
}
