//! The cheapest way to make one choice for each of several slots, where choices cost something
//! alone and in pairs. It knows nothing of components.

/// Costs add up, and less is better.
pub(super) type Cost = u128;

/// What each pair of choices for two slots costs.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) slots: [usize; 2],
    /// A row for each choice of the first slot.
    pub(super) rows: Vec<Vec<Cost>>,
}

impl Link {
    pub(super) fn transposed(&self) -> Self {
        let column = |index: usize| self.rows.iter().map(|row| row[index]).collect();
        let rows = (0..self.rows[0].len()).map(column).collect();
        Self { slots: [self.slots[1], self.slots[0]], rows }
    }

    /// Charges to each choice of the first slot what it costs whatever the second is.
    fn settle(&mut self, alone: &mut [Vec<Cost>]) {
        for (row, cost) in self.rows.iter_mut().zip(&mut alone[self.slots[0]]) {
            *cost += take_least(row);
        }
    }
}

pub(super) fn add_costs(costs: &mut [Cost], more: &[Cost]) {
    for (cost, more) in costs.iter_mut().zip(more) {
        *cost += more;
    }
}

/// Subtracts the least of `costs` from each of them, and returns it.
fn take_least(costs: &mut [Cost]) -> Cost {
    let least = costs.iter().copied().min().unwrap_or(0);
    for cost in costs {
        *cost -= least;
    }
    least
}

#[derive(Clone)]
pub(super) struct Problem {
    /// By slot and choice. Every slot has a choice.
    pub(super) alone: Vec<Vec<Cost>>,
    /// The order in which slots are filled.
    order: Vec<usize>,
    /// By slot: its links, in which it is the second, to slots that are filled before it.
    earlier: Vec<Vec<Link>>,
}

impl Problem {
    pub(super) fn new(mut alone: Vec<Vec<Cost>>, links: Vec<Link>) -> Self {
        // After settling, most links cost nothing and can be dropped. For example, every version of
        // a library wants the same target of the compiler, so that cost is the compiler's alone.
        let settled = links.into_iter().map(|mut link| {
            link.settle(&mut alone);
            link = link.transposed();
            link.settle(&mut alone);
            link
        });
        let mut links: Vec<_> =
            settled.filter(|link| link.rows.iter().flatten().any(|cost| *cost > 0)).collect();

        // The slot with the fewest links goes last, so only cycles are left for the search.
        let mut open: Vec<_> = (0..alone.len()).collect();
        let mut order = Vec::new();
        let mut earlier = vec![Vec::new(); alone.len()];
        let degree =
            |links: &[Link], slot| links.iter().filter(|link| link.slots.contains(&slot)).count();
        while let Some(slot) = open.iter().copied().min_by_key(|slot| degree(&links, *slot)) {
            let own = links.extract_if(.., |link| link.slots.contains(&slot));
            earlier[slot].extend(
                own.map(|link| if link.slots[1] == slot { link } else { link.transposed() }),
            );
            open.retain(|other| *other != slot);
            order.insert(0, slot);
        }
        Self { alone, order, earlier }
    }

    /// The least cost, and the choice for each slot that has it.
    pub(super) fn solve(mut self) -> (Cost, Vec<usize>) {
        // Each slot hands its cost to an earlier one, which then knows what it will lead to.
        let mut unavoidable = 0;
        for &slot in self.order.iter().rev() {
            let place =
                |link: &&mut Link| self.order.iter().position(|other| *other == link.slots[0]);
            let Some(link) = self.earlier[slot].iter_mut().max_by_key(place) else {
                unavoidable += take_least(&mut self.alone[slot]);
                continue;
            };
            for row in &mut link.rows {
                add_costs(row, &self.alone[slot]);
            }
            self.alone[slot].fill(0);
            link.settle(&mut self.alone);
        }
        let mut best = (Cost::MAX, Vec::new());
        self.descend(&self.order, unavoidable, &mut vec![0; self.order.len()], &mut best);
        best
    }

    /// Branch and bound.
    fn descend(
        &self,
        open: &[usize],
        spent: Cost,
        chosen: &mut [usize],
        best: &mut (Cost, Vec<usize>),
    ) {
        let Some((&slot, rest)) = open.split_first() else {
            *best = (spent, chosen.to_vec());
            return;
        };
        let mut choices: Vec<_> =
            self.alone[slot].iter().map(|cost| spent + cost).zip(0..).collect();
        for link in &self.earlier[slot] {
            let row = &link.rows[chosen[link.slots[0]]];
            for ((cost, _), more) in choices.iter_mut().zip(row) {
                *cost += more;
            }
        }
        choices.retain(|(cost, _)| *cost < best.0);
        choices.sort_unstable();
        for (cost, choice) in choices {
            if cost >= best.0 {
                break;
            }
            chosen[slot] = choice;
            self.descend(rest, cost, chosen, best);
        }
    }
}
