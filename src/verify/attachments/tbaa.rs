//! Type-based alias analysis: access tags, and the path of types that each describes.
//!
//! A tag is `base type, access type, offset`, then a size in the sized format, and possibly a flag for constant memory.
//! In the original format a type is `name, (field type, offset)*`, and a scalar has its parent as its only field. In
//! the sized format it is `parent, size, name, (field type, offset, size)*`. A root has at most a name.

use crate::ir::TypeId;
use crate::ir::metadata::Metadata;
use crate::verify::context::{Context, Memo};
use crate::verify::{Checked, chains};
use crate::{Result, bail};

pub(in crate::verify) fn check_access_tag(context: &Context<'_>, tag: Metadata, memo: &mut Memo) -> Checked {
    let (base, access, offset, rest) = match context.operands(tag) {
        [base, access, offset, rest @ ..] if base.as_node().and(access.as_node()).is_some() => {
            (*base, *access, *offset, rest)
        }
        _ => bail!("an access tag must start with a base type, an access type and an offset"),
    };
    let is_sized = matches!(context.operands(access), [parent, _, _, ..] if parent.as_node().is_some());
    let flags = match rest {
        [size, flags @ ..] if is_sized && context.integer(*size).is_some() => flags,
        _ if is_sized => bail!("an access tag with a sized type must give the size of the access"),
        flags => flags,
    };
    ensure!(
        flags.len() <= 1 && flags.iter().all(|&flag| matches!(context.number(flag), Some(0 | 1))),
        "an access tag can only end with 0 or 1, which says whether the memory is constant"
    );
    ensure!(is_sized || is_scalar(context, access, memo), "the access type must be a scalar type that leads to a root");
    let Some((offset, offset_type)) = offset_in(context, offset) else { bail!("the offset must be an integer") };

    let mut path = Path { context, memo, access, is_sized, offset, offset_type, has_met_access: false };
    let mut problem = None;
    let end = chains::end_of(base, |ty| path.descend(ty).map_err(|error| problem = Some(error)).ok()?);
    problem.map_or(Ok(()), Err)?;
    ensure!(end.is_some(), "the types on the path of the access form a cycle");
    ensure!(path.has_met_access, "the offset does not lead from the base type to the access type");
    Ok(())
}

fn offset_in(context: &Context<'_>, operand: Metadata) -> Option<(u64, TypeId)> {
    Some((context.number(operand)?, context.module.type_of(operand.as_constant()?)))
}

fn is_root(context: &Context<'_>, ty: Metadata) -> bool {
    ty.as_node().is_some() && context.operands(ty).len() < 2
}

/// Whether `ty` is a scalar type of the original format, as are all of its ancestors below the root.
fn is_scalar(context: &Context<'_>, ty: Metadata, memo: &mut Memo) -> bool {
    let (mut visited, mut current) = (Vec::new(), ty);
    let verdict = loop {
        let Some(id) = current.as_node() else { break false };
        // Until the verdict is known, coming back to a type means a cycle.
        if let Err(known) = memo.scalar_types.try_insert(id, false) {
            break *known.entry.get();
        }
        visited.push(id);
        current = match *context.operands(current) {
            [name, parent] if name.as_string().is_some() => parent,
            [name, parent, offset] if name.as_string().is_some() && context.number(offset) == Some(0) => parent,
            _ => break false,
        };
        if is_root(context, current) {
            break true;
        }
    };
    memo.scalar_types.extend(visited.into_iter().map(|id| (id, verdict)));
    verdict
}

/// The way from a base type through its fields to an access type.
struct Path<'a> {
    context: &'a Context<'a>,
    memo: &'a mut Memo,
    access: Metadata,
    is_sized: bool,
    /// What is left of the tag's offset.
    offset: u64,
    offset_type: TypeId,
    has_met_access: bool,
}

impl Path<'_> {
    /// Checks `ty`, and gives the type of the field or the parent that the access goes on to.
    fn descend(&mut self, ty: Metadata) -> Result<Option<Metadata>> {
        let (context, operands) = (self.context, self.context.operands(ty));
        if operands.len() < 2 {
            return Ok(None);
        }
        let is_scalar = is_scalar(context, ty, self.memo);
        ensure!(self.offset == 0 || !(is_scalar || ty == self.access), "the offset points into the middle of a scalar");
        // The ancestors of a scalar are known to be right. LLVM gives up on any other pair, and accepts the tag.
        if (is_scalar && self.has_met_access) || (operands.len() == 2 && !is_scalar) {
            self.has_met_access = true;
            return Ok(None);
        }
        self.has_met_access |= ty == self.access;
        let next = if let [_, parent] = *operands { parent } else { self.enter_field(operands)? };
        Ok(Some(next).filter(|_| !(self.is_sized && self.has_met_access)))
    }

    fn enter_field(&mut self, operands: &[Metadata]) -> Result<Metadata> {
        let context = self.context;
        let (header, fields, stride) = if self.is_sized { (3, &operands[3..], 3) } else { (1, &operands[1..], 2) };
        let has_header =
            if header == 1 { operands[0].as_string().is_some() } else { context.integer(operands[1]).is_some() };
        ensure!(
            has_header && fields.len().is_multiple_of(stride),
            "a type must hold {}",
            if self.is_sized {
                "a parent, a size, a name and triples for its fields"
            } else {
                "a name and pairs for its fields"
            }
        );
        let (mut previous, mut entered) = (0, None);
        for field in fields.chunks_exact(stride) {
            let offset = offset_in(context, field[1]).filter(|&(_, ty)| ty == self.offset_type);
            let has_size = field[2..].iter().all(|&size| context.integer(size).is_some());
            let Some((offset, _)) = offset.filter(|_| has_size && field[0].as_node().is_some()) else {
                bail!("a field must be a type and integers, with an offset as wide as that of the access tag");
            };
            ensure!(offset >= previous, "the fields of a type must be in the order of their offsets");
            previous = offset;
            if offset <= self.offset {
                entered = Some((field[0], offset));
            }
        }
        let Some((ty, offset)) = entered.or(fields.is_empty().then_some((operands[0], 0))) else {
            bail!("the offset comes before the first field of a type");
        };
        self.offset -= offset;
        Ok(ty)
    }
}
