//! Picks the fewest kernels that serve every size nearly as well as all of them would.

use rocsmith_diagnostic::Result;

use super::scoreboard::{Judge, ROBUST_WITHIN, Scoreboard};

/// How much slower than the best the picks may be: in the geometric mean over the sizes, and also in
/// the total time of their calls, which is mostly that of the large and the frequent ones.
const TOLERANCE: f64 = 1.03;
/// What a kernel's time counts for where it may not serve, in times the best. It only has to be so
/// large that covering a size matters more than any gain in speed.
const UNSERVED: f64 = 1e6;

/// For each size, the kernel that is to serve it, of at `most` so many. Each size must have a finite time on `board`.
///
/// It picks by what is expected, runs what it picked, and does so again until nothing is a guess.
pub(crate) fn fewest_kernels(
    board: &mut Scoreboard,
    judge: &mut impl Judge,
    calls: &[f64],
    most: usize,
) -> Result<Vec<usize>> {
    loop {
        let regrets = Regrets::of(board, calls);
        let winners = regrets.winners(&regrets.fewest(most));
        let mut guessed = Vec::from_iter(winners.iter().copied().enumerate());
        guessed.retain(|&(size, kernel)| board.times(kernel, size).is_none());
        if guessed.is_empty() {
            return Ok(winners);
        }
        for (size, kernel) in guessed {
            board.run(judge, kernel, size)?;
        }
    }
}

/// Each kernel's time at each size, over the best time there.
struct Regrets {
    by_kernel: Vec<Vec<f64>>,
    /// For each size, the least time of all its calls.
    best: Vec<f64>,
}

impl Regrets {
    fn of(board: &Scoreboard, calls: &[f64]) -> Self {
        let sizes = 0..board.sizes().len();
        let best = Vec::from_iter(sizes.clone().map(|size| board.best(size)));
        let mut by_kernel = vec![Vec::new(); board.kernels()];
        for size in sizes {
            let worst_cases = worst_cases(board, size);
            // If every kernel is frail at this size, the least frail serves.
            let known = (0..board.kernels()).filter(|&kernel| board.times(kernel, size).is_some());
            let least = known.map(|kernel| worst_cases[kernel]).fold(f64::INFINITY, f64::min);
            for (kernel, regrets) in by_kernel.iter_mut().enumerate() {
                let regret = (board.expected(kernel, size) / best[size]).max(1.0);
                let may_serve = worst_cases[kernel] <= least.max(ROBUST_WITHIN);
                regrets.push(if may_serve { regret } else { UNSERVED + regret.min(UNSERVED) });
            }
        }
        Self { by_kernel, best: best.iter().zip(calls).map(|(time, calls)| time * calls).collect() }
    }

    /// Adds the most useful kernel until the loss is small enough, and then drops what it can.
    fn fewest(&self, most: usize) -> Vec<usize> {
        let mut kernels = Vec::new();
        while let Some((kernel, loss)) = self.most_useful(&kernels) {
            kernels.push(kernel);
            if loss <= TOLERANCE || kernels.len() == most {
                break;
            }
        }
        while let Some(fewer) = self.one_fewer(&kernels) {
            kernels = fewer;
        }
        kernels
    }

    /// The kernel that adds most to `kernels`, and the [loss](Self::loss) with it.
    fn most_useful(&self, kernels: &[usize]) -> Option<(usize, f64)> {
        let least = |size: usize| {
            kernels.iter().map(|&kernel| self.by_kernel[kernel][size]).fold(f64::INFINITY, f64::min)
        };
        let so_far = Vec::from_iter((0..self.best.len()).map(least));
        let loss_with = |kernel: usize| {
            let regrets =
                so_far.iter().zip(&self.by_kernel[kernel]).map(|(others, own)| own.min(*others));
            (kernel, self.loss(regrets))
        };
        let others = (0..self.by_kernel.len()).filter(|kernel| !kernels.contains(kernel));
        others.map(loss_with).min_by(|left, right| left.1.total_cmp(&right.1))
    }

    /// The larger of the two measures that [`TOLERANCE`] bounds, plus 1 for each size that is not served.
    fn loss(&self, regrets: impl Iterator<Item = f64>) -> f64 {
        let [mut logarithms, mut lost, mut total, mut unserved] = [0.0; 4];
        for (regret, best) in regrets.zip(&self.best) {
            total += best;
            if regret >= UNSERVED {
                unserved += 1.0;
            } else {
                logarithms += regret.ln();
                lost += (regret - 1.0) * best;
            }
        }
        let mean = (logarithms / self.best.len() as f64).exp();
        unserved + mean.max(1.0 + lost / total)
    }

    /// A smaller set that is still good enough: without one of `kernels`, or with one in place of two.
    fn one_fewer(&self, kernels: &[usize]) -> Option<Vec<usize>> {
        for (position, &first) in kernels.iter().enumerate() {
            for &second in &kernels[position + 1..] {
                let mut fewer = Vec::from_iter(
                    kernels.iter().copied().filter(|each| ![first, second].contains(each)),
                );
                let (kernel, loss) = self.most_useful(&fewer)?;
                if loss <= TOLERANCE {
                    fewer.push(kernel);
                    return Some(fewer);
                }
            }
        }
        None
    }

    fn winners(&self, kernels: &[usize]) -> Vec<usize> {
        let winner = |size: usize| {
            let regret = |kernel: &usize| self.by_kernel[*kernel][size];
            kernels.iter().copied().min_by(|left, right| regret(left).total_cmp(&regret(right)))
        };
        (0..self.best.len()).filter_map(winner).collect()
    }
}

/// For each kernel, how far behind the best it falls at `size`, with the constants at their worst
/// for it. One that has not been run there is taken to be no worse than is expected.
fn worst_cases(board: &Scoreboard, size: usize) -> Vec<f64> {
    let moved = |kernel| board.times(kernel, size)?.moved;
    let all = Vec::from_iter((0..board.kernels()).filter_map(moved));
    let best_moved =
        [0, 1].map(|way| all.iter().map(|times| times[way]).fold(f64::INFINITY, f64::min));
    let best = board.best(size);
    let worst_case = |kernel: usize| {
        let usual = board.expected(kernel, size) / best;
        let [first, second] = moved(kernel).unwrap_or_default();
        usual.max(first / best_moved[0]).max(second / best_moved[1])
    };
    (0..board.kernels()).map(worst_case).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::scoreboard::Times;
    use crate::size::Size;

    /// The winners, if kernel `k` has `times[k][s]` at size `s`, and all of that is known.
    fn winners(times: &[Vec<Times>]) -> Vec<usize> {
        winners_for(times, &vec![1.0; times[0].len()])
    }

    fn winners_for(times: &[Vec<Times>], calls: &[f64]) -> Vec<usize> {
        let sizes =
            Vec::from_iter((1..=times[0].len()).map(|m| Size::new([m as u32, 1, 1], 1).unwrap()));
        let mut judge = |kernel: usize, size: Size| Ok(times[kernel][size.sides()[0] as usize - 1]);
        let mut board = Scoreboard::new(&sizes);
        for kernel in 0..times.len() {
            board.add(vec![1.0; sizes.len()]);
            for size in 0..sizes.len() {
                board.run(&mut judge, kernel, size).unwrap();
            }
        }
        fewest_kernels(&mut board, &mut judge, calls, usize::MAX).unwrap()
    }

    fn certain<const N: usize>(times: &[[f64; N]]) -> Vec<Vec<Times>> {
        times.iter().map(|row| row.map(Times::certain).into()).collect()
    }

    #[test]
    fn one_kernel_serves_where_it_is_nearly_the_best() {
        assert_eq!(winners(&certain(&[[1.0, 2.0], [2.0, 1.0], [1.02, 1.02]])), [2, 2]);
        assert_eq!(winners(&certain(&[[1.0, 2.0], [2.0, 1.0], [1.07, 1.07]])), [0, 1]);
    }

    #[test]
    fn many_small_sizes_hide_neither_a_long_one_nor_one_that_is_far_behind() {
        let with_last = |last: [f64; 2]| {
            winners(&certain(&[
                [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, last[0]],
                [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, last[1]],
            ]))[6]
        };
        assert_eq!([[1.08, 1.0], [108.0, 100.0], [1.12, 1.0]].map(with_last), [0, 1, 1]);
    }

    #[test]
    fn a_size_that_is_called_often_gets_its_best_kernel() {
        let times = certain(&[[1.0, 1.05], [2.0, 1.0]]);
        assert_eq!(winners_for(&times, &[1.0, 1.0]), [0, 0]);
        assert_eq!(winners_for(&times, &[1.0, 100.0]), [0, 1]);
    }

    #[test]
    fn a_winner_that_depends_on_the_constants_gives_way() {
        let frail = Times { usual: 1.0, moved: Some([0.9, 1.4]) };
        let steady = Times { usual: 1.05, moved: Some([0.95, 1.15]) };
        assert_eq!(winners(&[vec![frail], vec![steady]]), [1]);
        assert_eq!(winners(&[vec![frail]]), [0]);
    }

    #[test]
    fn a_pick_that_rests_on_a_guess_is_run_before_it_stands() {
        let sizes = [1, 2].map(|m| Size::new([m, 1, 1], 1).unwrap());
        let mut judge = |kernel: usize, size: Size| {
            Ok(Times::certain(if kernel as u32 + 1 == size.sides()[0] { 1.0 } else { 5.0 }))
        };
        let mut board = Scoreboard::new(&sizes);
        for kernel in 0..2 {
            board.add([1.0; 2]);
            board.run(&mut judge, kernel, kernel).unwrap();
        }
        assert_eq!(fewest_kernels(&mut board, &mut judge, &[1.0; 2], usize::MAX).unwrap(), [0, 1]);
    }

    #[test]
    fn on_random_times_the_picks_keep_within_both_bounds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let times = [(); 8].map(|()| [(); 12].map(|()| 1.0 + 0.3 * random.f64()));
            let best =
                |size: usize| times.iter().map(|row| row[size]).fold(f64::INFINITY, f64::min);
            let picks = winners(&certain(&times));
            let regrets = Vec::from_iter((0..12).map(|size| times[picks[size]][size] / best(size)));
            assert!(regrets.iter().all(|regret| *regret <= ROBUST_WITHIN), "{regrets:?}");
            assert!(regrets.iter().product::<f64>().powf(1.0 / 12.0) <= TOLERANCE, "{regrets:?}");
        }
    }
}
