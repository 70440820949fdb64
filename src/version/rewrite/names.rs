//! Unique names for the values that a rewrite adds to a body.

use hashbrown::HashSet;

use crate::ir::{Body, Value};

/// Makes names unique as LLVM does: one that is taken gets the next number of a counter for the whole function.
pub(crate) struct Namer {
    taken: HashSet<Box<[u8]>>,
    counter: u32,
}

impl Namer {
    /// A namer for names that start with any of `stems`.
    pub fn new(body: &Body, stems: &[&str]) -> Self {
        let may_clash = |name: &&[u8]| stems.iter().any(|stem| name.starts_with(stem.as_bytes()));
        let taken = body.names.iter().map(|name| body.name_text(name)).filter(may_clash).map(Box::from).collect();
        Namer { taken, counter: 0 }
    }

    /// A name that is free, and stays so.
    pub fn propose(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.taken.contains(name.as_bytes()) {
            self.counter += 1;
            name = format!("{stem}{}", self.counter);
        }
        name
    }

    /// Gives `value` a name that was proposed.
    pub fn give(&mut self, body: &mut Body, value: Value, name: &str) {
        body.add_name(value, name.as_bytes());
        self.taken.insert(name.as_bytes().into());
    }

    /// Names `value` after `stem`.
    pub fn name(&mut self, body: &mut Body, value: Value, stem: &str) {
        let name = self.propose(stem);
        self.give(body, value, &name);
    }
}
