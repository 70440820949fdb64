//! Convergence control tokens, in the functions that have any.

use hashbrown::{HashMap, HashSet};

use super::cycles::Cycles;
use super::{CallSite, Checker};
use crate::ir::{AttributeIndex, AttributeKind, BlockId, InstructionId, Value};
use crate::verify::Checked;
use crate::verify::report::Report;

/// What the stems of the three intrinsics that make tokens start with.
pub(super) const STEM_PREFIX: &str = "experimental.convergence.";

/// The regions that are open at some point, as the token of the innermost one.
type Open = Option<InstructionId>;

/// The nesting of regions, each of which runs from a token's definition to its uses.
#[derive(Default)]
struct Regions {
    /// For each token, what was open at its definition, and how many regions it is within.
    outer: HashMap<InstructionId, (Open, usize)>,
    /// The headers of the cycles that have their `llvm.experimental.convergence.loop`.
    hearts: HashSet<BlockId>,
}

impl Regions {
    fn depth(&self, open: Open) -> usize {
        open.and_then(|token| self.outer.get(&token)).map_or(0, |outer| outer.1 + 1)
    }

    /// The regions that are open in both.
    fn common(&self, mut one: Open, mut other: Open) -> Open {
        while one != other {
            let deeper = if self.depth(one) >= self.depth(other) { &mut one } else { &mut other };
            *deeper = self.outer.get(&(*deeper)?)?.0;
        }
        one
    }
}

impl CallSite<'_> {
    /// `entry`, `anchor` or `loop`, if the call makes a token.
    fn token_maker(&self) -> Option<&'static str> {
        self.stem().strip_prefix(STEM_PREFIX)
    }

    fn token(&self) -> Option<InstructionId> {
        self.bundle(b"convergencectrl")?.first()?.as_instruction()
    }

    fn is_convergent(&self) -> bool {
        self.attribute(AttributeIndex::Function, AttributeKind::Convergent).is_some()
    }
}

impl Checker<'_> {
    pub(super) fn is_convergence_token(&self, value: Value) -> bool {
        value.as_instruction().and_then(|id| self.call_site(id)).is_some_and(|site| site.token_maker().is_some())
    }

    fn calls_in(&self, block: BlockId) -> impl Iterator<Item = CallSite<'_>> {
        self.body.block_range(block).filter_map(|position| self.call_site(InstructionId::new(position)))
    }

    pub(super) fn check_convergence(&self, report: &mut Report) {
        for block in self.body.blocks() {
            let mut is_first = true;
            for site in self.calls_in(block) {
                report.error(self.site(site.id), self.check_convergent_call(&site, block, is_first));
                is_first &= !site.is_convergent();
            }
        }

        let (cycles, mut regions) = (Cycles::new(self.flow, self.dominators), Regions::default());
        let mut at_start: Vec<Option<Open>> = vec![None; self.flow.block_count()];
        for block in cycles.reverse_postorder(self.dominators) {
            let mut open = at_start[block.index()].flatten();
            for site in self.calls_in(block) {
                if let Some(token) = site.token().filter(|&token| self.is_convergence_token(token.into())) {
                    report.error(
                        self.site(site.id),
                        self.check_token_use(&site, token, &mut open, &cycles, &mut regions),
                    );
                }
                if site.token_maker().is_some() {
                    regions.outer.insert(site.id, (open, regions.depth(open)));
                    open = Some(site.id);
                }
            }
            for successor in self.flow.successors(block) {
                let known = &mut at_start[successor.index()];
                *known = Some(known.map_or(open, |known| regions.common(known, open)));
            }
        }
    }

    fn check_convergent_call(&self, site: &CallSite<'_>, block: BlockId, is_first: bool) -> Checked {
        let has_token = site.bundle(b"convergencectrl").is_some();
        let Some(maker) = site.token_maker() else {
            ensure!(
                has_token || !site.is_convergent(),
                "in a function with convergence control, every convergent call needs a \"convergencectrl\" bundle"
            );
            return Ok(());
        };
        ensure!(has_token || maker != "loop", "convergence.loop needs a \"convergencectrl\" bundle");
        ensure!(!has_token || maker == "loop", "convergence.{maker} cannot have a \"convergencectrl\" bundle");
        ensure!(is_first || maker == "anchor", "convergence.{maker} must be the first convergent call of its block");
        if maker == "entry" {
            ensure!(block.index() == 0, "convergence.entry must be in the entry block");
            ensure!(
                self.context.attributes.in_list(self.function.attributes).has(AttributeKind::Convergent),
                "convergence.entry must be in a convergent function"
            );
        }
        Ok(())
    }

    fn check_token_use(
        &self,
        site: &CallSite<'_>,
        token: InstructionId,
        open: &mut Open,
        cycles: &Cycles,
        regions: &mut Regions,
    ) -> Checked {
        ensure!(
            regions.outer.contains_key(&token) && regions.common(*open, Some(token)) == Some(token),
            "convergence regions must nest: an outer token is used between this token's definition and this use"
        );
        *open = Some(token);
        let (block, home) = (self.flow.block_of(site.id), self.flow.block_of(token));
        let around_home: HashSet<_> = cycles.around(home).collect();
        let Some(header) = cycles.around(block).take_while(|header| !around_home.contains(header)).last() else {
            return Ok(());
        };
        ensure!(
            site.token_maker() == Some("loop"),
            "in a cycle, only convergence.loop can use a token from outside the cycle"
        );
        let is_inside = |source| cycles.around(source).any(|found| found == header);
        let dominates_cycle =
            self.flow.predecessors(header).all(|it| !is_inside(it) || self.dominators.dominates(header, it));
        ensure!(block == header && dominates_cycle, "convergence.loop must be in a block that dominates its cycle");
        ensure!(regions.hearts.insert(header), "a cycle can have only one convergence.loop with a token from outside");
        Ok(())
    }
}
