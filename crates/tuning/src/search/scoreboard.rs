//! The times of some kernels at some sizes: those that are known, and guesses for the others.

use rocsmith_diagnostic::Result;

use crate::size::Size;

/// A kernel may serve a size only if it is this near to the best, whichever way the constants move.
pub(super) const ROBUST_WITHIN: f64 = 1.10;
/// How many of a kernel's times correct its guesses. More would only cost time with a long log.
const MOST_REFERENCES: usize = 256;
/// How many kernels a GPU times at each size.
const SHORT_LIST: usize = 6;

/// What one kernel takes at one size, in microseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Times {
    /// Infinite if the kernel cannot be used.
    pub usual: f64,
    /// With the model's constants moved each way. It is `None` if the kernel is too slow to matter.
    pub moved: Option<[f64; 2]>,
}

impl Times {
    /// Of a kernel that is not to be picked.
    pub(crate) const UNUSABLE: Self = Self { usual: f64::INFINITY, moved: None };

    /// A time that depends on no constant.
    pub(crate) fn certain(microseconds: f64) -> Self {
        Self { usual: microseconds, moved: Some([microseconds; 2]) }
    }
}

/// Gives the times of kernels, which are numbered as a [`Scoreboard`] numbers them.
pub(crate) trait Judge {
    /// [`Times::moved`] is needed only if the usual time is below `matters_below`.
    fn judge(&mut self, kernel: usize, size: Size, matters_below: f64) -> Result<Times>;
}

impl<F: FnMut(usize, Size) -> Result<Times>> Judge for F {
    fn judge(&mut self, kernel: usize, size: Size, _: f64) -> Result<Times> {
        self(kernel, size)
    }
}

/// One kernel at one size.
#[derive(Debug, Clone, Copy)]
struct Cell {
    /// What was expected before anything was run. Infinite if it is no candidate there.
    prior: f64,
    /// The time over the prior, at the most similar size where both are known.
    correction: f64,
    /// How unlike that size is.
    distance: f64,
    times: Option<Times>,
}

/// Kernels and sizes are both named by their positions.
pub(crate) struct Scoreboard {
    sizes: Vec<Size>,
    /// The logarithms of each size's sides and batch count.
    places: Vec<[f64; 4]>,
    cells: Vec<Vec<Cell>>,
    judged: Vec<usize>,
}

impl Scoreboard {
    pub(crate) fn new(sizes: &[Size]) -> Self {
        let places = sizes.iter().map(|size| size.logarithms()).collect();
        Self { sizes: sizes.to_vec(), places, cells: Vec::new(), judged: Vec::new() }
    }

    pub(crate) fn sizes(&self) -> &[Size] {
        &self.sizes
    }

    pub(crate) fn kernels(&self) -> usize {
        self.cells.len()
    }

    /// Adds a kernel, with what is expected of it at each size.
    pub(crate) fn add(&mut self, priors: impl IntoIterator<Item = f64>) {
        let cell = |prior| Cell { prior, correction: 1.0, distance: f64::INFINITY, times: None };
        self.cells.push(priors.into_iter().map(cell).collect());
        self.judged.push(0);
    }

    pub(crate) fn times(&self, kernel: usize, size: usize) -> Option<Times> {
        self.cells[kernel][size].times
    }

    /// The time if it is known, and otherwise a guess.
    pub(crate) fn expected(&self, kernel: usize, size: usize) -> f64 {
        let cell = &self.cells[kernel][size];
        cell.times.map_or(cell.prior * cell.correction, |times| times.usual)
    }

    /// The kernels that have a finite time at `size`, the fastest first.
    pub(crate) fn ranking(&self, size: usize) -> Vec<(usize, f64)> {
        let time = |kernel| Some((kernel, self.times(kernel, size)?.usual));
        let timed = (0..self.kernels()).filter_map(time).filter(|(_, time)| time.is_finite());
        let mut ranking = Vec::from_iter(timed);
        ranking.sort_by(|left, right| left.1.total_cmp(&right.1));
        ranking
    }

    /// The least known time at `size`, or infinity.
    pub(crate) fn best(&self, size: usize) -> f64 {
        let known = self.cells.iter().filter_map(|row| row[size].times);
        known.map(|times| times.usual).fold(f64::INFINITY, f64::min)
    }

    /// Finds the time of `kernel` at `size`, unless that is known.
    pub(crate) fn run(
        &mut self,
        judge: &mut impl Judge,
        kernel: usize,
        size: usize,
    ) -> Result<f64> {
        if let Some(times) = self.times(kernel, size) {
            return Ok(times.usual);
        }
        let times = judge.judge(kernel, self.sizes[size], ROBUST_WITHIN * self.best(size))?;
        let row = &mut self.cells[kernel];
        row[size].times = Some(times);
        self.judged[kernel] += 1;
        if self.judged[kernel] <= MOST_REFERENCES && row[size].prior.is_finite() {
            let correction = times.usual / row[size].prior;
            for (cell, place) in row.iter_mut().zip(&self.places) {
                let distance = distance(place, &self.places[size]);
                if distance < cell.distance {
                    (cell.correction, cell.distance) = (correction, distance);
                }
            }
        }
        Ok(times.usual)
    }

    /// Runs up to `most` more kernels at `size`, the most promising first, as long as one is expected
    /// within `slack` times the best.
    pub(crate) fn settle(
        &mut self,
        judge: &mut impl Judge,
        size: usize,
        most: usize,
        slack: f64,
    ) -> Result<()> {
        let mut usable = 0;
        while usable < most {
            let open = (0..self.kernels()).filter(|&kernel| self.times(kernel, size).is_none());
            let expected = |kernel: usize| self.expected(kernel, size);
            let next = open.min_by(|&left, &right| expected(left).total_cmp(&expected(right)));
            let Some(next) = next.filter(|&next| expected(next) < slack * self.best(size)) else {
                break;
            };
            usable += usize::from(self.run(judge, next, size)?.is_finite());
        }
        Ok(())
    }

    /// A board of the times that `gpu` gives for the kernels which this one expects most of.
    pub(crate) fn short_list_on(&self, gpu: &mut impl Judge) -> Result<Self> {
        let mut timed = Self::new(&self.sizes);
        for kernel in 0..self.kernels() {
            timed.add((0..self.sizes.len()).map(|size| self.expected(kernel, size)));
        }
        for size in 0..self.sizes.len() {
            let expected = |kernel: &usize| self.expected(*kernel, size);
            let mut kernels =
                Vec::from_iter((0..self.kernels()).filter(|each| expected(each).is_finite()));
            kernels.sort_by(|left, right| expected(left).total_cmp(&expected(right)));
            for kernel in kernels.into_iter().take(SHORT_LIST) {
                timed.run(gpu, kernel, size)?;
            }
        }
        Ok(timed)
    }
}

/// How unlike two sizes are, given their [logarithms](Size::logarithms).
pub(super) fn distance(left: &[f64; 4], right: &[f64; 4]) -> f64 {
    left.iter().zip(right).map(|(left, right)| (left - right).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each kernel has one prior at the sizes 8, 16 and 4096 cubed.
    fn board(priors: &[f64]) -> Scoreboard {
        let mut board =
            Scoreboard::new(&[8, 16, 4096].map(|side| Size::new([side; 3], 1).unwrap()));
        for &prior in priors {
            board.add([prior; 3]);
        }
        board
    }

    #[test]
    fn a_guess_is_corrected_by_the_most_similar_size() {
        let mut board = board(&[1.0]);
        let mut judge = |_, size: Size| Ok(Times::certain(size.sides()[0].into()));
        board.run(&mut judge, 0, 2).unwrap();
        assert_eq!(board.expected(0, 1), 4096.0);
        board.run(&mut judge, 0, 0).unwrap();
        assert_eq!(board.expected(0, 1), 8.0);
    }

    #[test]
    fn only_promising_kernels_run_and_an_unusable_one_does_not_count() {
        let mut board = board(&[1.0, 2.0, 2.1, 9.0, f64::INFINITY]);
        let truth = [f64::INFINITY, 2.5, 2.2, 1.0, 1.0];
        board.settle(&mut |kernel: usize, _| Ok(Times::certain(truth[kernel])), 0, 3, 1.0).unwrap();
        assert_eq!(board.ranking(0), [(2, 2.2), (1, 2.5)]);
    }

    #[test]
    fn a_gpu_times_the_short_list_and_may_overturn_it() {
        let board = board(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let mut gpu = |kernel: usize, _| Ok(Times::certain(10.0 - kernel as f64));
        let ranking = board.short_list_on(&mut gpu).unwrap().ranking(2);
        assert_eq!((ranking.len(), ranking[0].0), (SHORT_LIST, 5));
    }
}
