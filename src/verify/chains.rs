//! Following links that an invalid module may close into a cycle.

/// The item at which `next` gives no more, unless the chain from `start` runs into a cycle.
pub(super) fn end_of<T: Copy + PartialEq>(start: T, mut next: impl FnMut(T) -> Option<T>) -> Option<T> {
    // Brent's method: a cycle leads back to a marker that moves up after every power of two of steps.
    let (mut current, mut marker, mut steps) = (start, start, 0usize);
    while let Some(following) = next(current) {
        if following == marker {
            return None;
        }
        (current, steps) = (following, steps + 1);
        if steps.is_power_of_two() {
            marker = current;
        }
    }
    Some(current)
}

/// One member of each cycle among the positions below `count`, of which each leads to at most one other.
pub(super) fn cycles(count: usize, next: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    let mut first_reached_from = vec![usize::MAX; count];
    let cycle_from = |start: usize| {
        let mut current = start;
        while first_reached_from[current] == usize::MAX {
            first_reached_from[current] = start;
            current = next(current)?;
        }
        (first_reached_from[current] == start).then_some(current)
    };
    (0..count).filter_map(cycle_from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_ends_unless_it_runs_into_a_cycle() {
        assert_eq!(end_of(0, |n| (n < 100).then_some(n + 1)), Some(100));
        assert_eq!(end_of(0, |n| Some(if n < 100 { n + 1 } else { 37 })), None);
        assert_eq!(end_of(0, Some), None);
    }

    #[test]
    fn each_cycle_is_found_once() {
        let next = [Some(1), Some(2), Some(1), None, Some(4), Some(2)];
        assert_eq!(cycles(next.len(), |position| next[position]), [1, 4]);
    }
}
