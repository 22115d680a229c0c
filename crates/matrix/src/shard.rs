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
