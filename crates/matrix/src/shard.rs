//! One machine's part of a matrix.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Part `index` of `count`, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    /// All of it.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Items are dealt out in turn, since neighbours in a matrix tend to cost alike.
    pub(crate) fn has(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<usize>().ok();
        let pair = text.split_once('/').and_then(|(index, count)| number(index).zip(number(count)));
        let pair = pair.filter(|(index, count)| (1..=*count).contains(index));
        pair.map(|(index, count)| Self { index, count }).ok_or("expected I/N, with I from 1 to N")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_is_in_exactly_one_shard() {
        let shards = ["1/3", "2/3", " 3 / 3"].map(|text| text.parse::<Shard>().unwrap());
        for position in 0..10 {
            assert_eq!(shards.iter().filter(|shard| shard.has(position)).count(), 1);
        }
    }

    #[test]
    fn a_part_outside_the_whole_is_refused() {
        for text in ["0/3", "4/3", "1/0", "2", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
