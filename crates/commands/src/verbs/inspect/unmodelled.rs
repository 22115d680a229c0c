//! The text of `inspect --unmodelled`.

use std::collections::BTreeMap;

use rocsmith_audit::{Gap, Gaps};

use super::listing::Detail;

pub(super) fn render(targets: &BTreeMap<String, Gaps>, detail: Detail) -> String {
    let mut text = String::new();
    for (name, gaps) in targets {
        let Gaps { processor_is_modelled, instructions, unmodelled } = gaps;
        let lacking: u64 = unmodelled.iter().map(|gap| gap.count).sum();
        if !processor_is_modelled {
            text += &format!("{name}: the simulator does not model this processor\n");
        } else if lacking == 0 {
            text += &format!("{name}: all {instructions} instructions are modelled\n");
        } else {
            let title =
                format!("{name}: {lacking} of {instructions} instructions are not modelled");
            let line = |Gap { reason, example, count }: &Gap| {
                format!("{count:>9}  {reason}, as in `{example}`")
            };
            text += &detail.list(&title, unmodelled.iter().map(line));
        }
    }
    text
}
