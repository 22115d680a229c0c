//! The value of `HSA_OVERRIDE_GFX_VERSION` that names a processor.

/// As in `10.3.0` for gfx1030, and `9.0.10` for gfx90a.
pub(crate) fn override_value(processor: &str) -> String {
    let mut digits = processor.trim_start_matches("gfx").chars();
    let mut take_last = || digits.next_back().and_then(|digit| digit.to_digit(16)).unwrap_or(0);
    let stepping = take_last();
    let minor = take_last();
    format!("{}.{minor}.{stepping}", digits.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_value_that_stands_for_it() {
        for (name, value) in [("gfx1030", "10.3.0"), ("gfx90a", "9.0.10"), ("gfx1151", "11.5.1")] {
            assert_eq!(override_value(name), value);
        }
    }
}
