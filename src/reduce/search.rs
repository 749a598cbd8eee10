//! Finding which of many edits can all be made, in few trials.

use std::collections::VecDeque;

/// Takes as many of the pieces as it can, and returns which. Those that are `wanted` are likely
/// to have to stay, so all the others are tried first.
///
/// `judge` gets up to `width` sets of pieces at a time, and says of each whether it can be taken.
/// The first one that can is then taken.
pub fn halve<E>(
    wanted: &[bool],
    width: usize,
    mut judge: impl FnMut(&[Vec<bool>]) -> Result<Vec<bool>, E>,
) -> Result<Vec<bool>, E> {
    let (likely, others): (Vec<_>, Vec<_>) = (0..wanted.len()).partition(|&piece| wanted[piece]);
    let mut queue: VecDeque<_> = [others, likely]
        .into_iter()
        .filter(|run| !run.is_empty())
        .collect();
    let mut taken = vec![false; wanted.len()];
    // The first trial runs alone: if it holds, every later one is small.
    let mut at_once = 1;
    while !queue.is_empty() {
        let runs: Vec<_> = queue.drain(..at_once.min(queue.len())).collect();
        let with = |run: &Vec<usize>| {
            let mut set = taken.clone();
            run.iter().for_each(|&piece| set[piece] = true);
            set
        };
        let sets: Vec<_> = runs.iter().map(with).collect();
        let answers = judge(&sets)?;
        let (mut held, mut again) = (None, Vec::new());
        for ((run, set), holds) in runs.into_iter().zip(sets).zip(answers) {
            match (holds, &held) {
                (true, None) => held = Some(set),
                // Either can go, but perhaps not both.
                (true, Some(_)) => again.push(run),
                (false, _) if run.len() > 1 => {
                    queue.extend(run.chunks(run.len().div_ceil(2)).map(Vec::from))
                }
                (false, _) => {}
            }
        }
        again
            .into_iter()
            .rev()
            .for_each(|run| queue.push_front(run));
        taken = held.unwrap_or(taken);
        at_once = width.max(1);
    }
    Ok(taken)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;

    use super::*;

    /// The pieces that stay, and the number of trials.
    fn run(wanted: &[bool], width: usize, holds: impl Fn(&[bool]) -> bool) -> (Vec<usize>, usize) {
        let mut trials = 0;
        let Ok::<_, Infallible>(taken) = halve(wanted, width, |sets| {
            trials += sets.len();
            Ok(sets.iter().map(|set| holds(set)).collect())
        });
        (
            (0..taken.len()).filter(|&piece| !taken[piece]).collect(),
            trials,
        )
    }

    #[test]
    fn named_pieces_cost_no_halving() {
        let wanted: Vec<_> = (0..20_000)
            .map(|piece| piece == 7 || piece == 12_345)
            .collect();
        assert_eq!(
            run(&wanted, 2, |set| !set[7] && !set[12_345]),
            (vec![7, 12_345], 4)
        );
    }

    #[test]
    fn two_of_many_take_few_trials() {
        let (kept, trials) = run(&[false; 20_000], 2, |set| !set[7] && !set[12_345]);
        assert_eq!(kept, [7, 12_345]);
        assert!(trials < 80, "{trials}");
    }

    #[test]
    fn of_two_that_can_each_go_one_stays() {
        assert_eq!(run(&[false; 8], 4, |set| !set[1] || !set[6]).0.len(), 1);
    }

    proptest! {
        #![proptest_config(crate::tools::seeded(256))]

        #[test]
        fn exactly_the_needed_pieces_stay(pieces: Vec<(bool, bool)>, width in 1..6_usize) {
            let wanted: Vec<_> = pieces.iter().map(|piece| piece.0).collect();
            let needed: Vec<_> = (0..pieces.len()).filter(|&at| pieces[at].1).collect();
            let (kept, _) = run(&wanted, width, |set| needed.iter().all(|&at| !set[at]));
            prop_assert_eq!(kept, needed);
        }
    }
}
