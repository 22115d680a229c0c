//! Lists and errors, as parts of findings.

use rocsmith_diagnostic::Error;

/// As in `gfx906, gfx908`, or `none`.
pub(crate) fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// An error's headline and reasons.
pub(crate) fn one_line(error: &Error) -> String {
    let reasons = error.reasons().iter().flat_map(|reason| reason.lines()).map(str::trim);
    Vec::from_iter([error.headline()].into_iter().chain(reasons)).join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_says_none() {
        assert_eq!(listed(["a", "b"]), "a, b");
        assert_eq!(listed([""; 0]), "none");
    }

    #[test]
    fn an_error_fits_on_one_line_without_its_hints() {
        assert_eq!(one_line(&Error::failed("a").reason("b\n  c").hint("d")), "a: b: c");
    }
}
