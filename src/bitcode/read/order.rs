//! Ordering the entries of a table that refer to each other, also forward.

/// The items below `count`, each after all that `dependencies` gives for it. The error is an item on a cycle.
pub(super) fn dependency_order<I: Iterator<Item = usize>>(
    count: usize,
    dependencies: impl Fn(usize) -> I,
) -> Result<Vec<usize>, usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        Open,
        Done,
    }
    let mut states = vec![State::Unseen; count];
    let (mut order, mut stack) = (Vec::with_capacity(count), Vec::new());
    for root in 0..count {
        let mut next = Some(root).filter(|&root| states[root] == State::Unseen);
        loop {
            if let Some(item) = next {
                if std::mem::replace(&mut states[item], State::Open) == State::Open {
                    return Err(item);
                }
                stack.push((item, dependencies(item)));
            }
            let Some((item, remaining)) = stack.last_mut() else { break };
            next = remaining.find(|&dependency| states[dependency] != State::Done);
            if next.is_none() {
                states[*item] = State::Done;
                order.push(*item);
                stack.pop();
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(items: &[&[usize]]) -> Result<Vec<usize>, usize> {
        dependency_order(items.len(), |item| items[item].iter().copied())
    }

    #[test]
    fn dependencies_come_first_and_cycles_are_found() {
        assert_eq!(order_of(&[&[2, 1], &[3], &[3], &[]]), Ok(vec![3, 2, 1, 0]));
        assert_eq!(order_of(&[&[], &[2], &[0, 1]]), Err(1));
    }
}
