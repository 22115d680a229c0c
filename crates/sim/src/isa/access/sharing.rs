//! Whether the result of a launch can depend on the order in which its workgroups run.

/// How an instruction deliberately shares global memory with other workgroups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// It reads what they may be writing.
    Polls,
    /// It is an atomic operation that returns nothing. Those with equal fields can come in any order.
    Commutes { family: &'static str, is_signed: bool, is_wide: bool },
    /// What it gives or leaves depends on who came first.
    Ordered,
}

impl Sharing {
    /// For an atomic operation that returns nothing. A sum of floats is rounded at each step, and so
    /// does not commute.
    pub(super) fn of_update(name: &str, kind: &str) -> Self {
        let name = if name == "sub" { "add" } else { name };
        let family =
            ["add", "and", "or", "xor", "min", "max"].into_iter().find(|each| *each == name);
        match (family, kind) {
            (Some(family), "b32" | "b64" | "u32" | "u64" | "i32" | "i64") => Self::Commutes {
                family,
                is_signed: kind.starts_with('i'),
                is_wide: kind.ends_with("64"),
            },
            _ => Self::Ordered,
        }
    }

    /// Whether a kernel with these instructions must run on one thread, to give one result.
    pub(crate) fn needs_order(mut all: impl Iterator<Item = Self>) -> bool {
        all.next().is_some_and(|first| first == Self::Ordered || all.any(|other| other != first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_order(updates: &[(&str, &str)]) -> bool {
        Sharing::needs_order(updates.iter().map(|(name, kind)| Sharing::of_update(name, kind)))
    }

    #[test]
    fn integer_updates_of_one_family_run_in_any_order() {
        assert!(!needs_order(&[]));
        assert!(!needs_order(&[("add", "u32"), ("sub", "u32")]));
        assert!(!needs_order(&[("max", "i64"), ("max", "i64")]));
    }

    #[test]
    fn floats_swaps_and_mixtures_do_not() {
        assert!(needs_order(&[("add", "f32")]));
        assert!(needs_order(&[("swap", "b32")]));
        assert!(needs_order(&[("add", "u32"), ("max", "u32")]));
        assert!(needs_order(&[("max", "i32"), ("max", "u32")]));
        assert!(needs_order(&[("add", "u32"), ("add", "u64")]));
        assert!(Sharing::needs_order(
            [Sharing::of_update("or", "b32"), Sharing::Polls].into_iter()
        ));
    }
}
