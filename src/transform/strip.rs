//! Removing debug info and local names.

use hashbrown::HashMap;

use crate::ir::metadata::{Attachment, AttachmentKind, FixedKind, Metadata, NodeBuilder, NodeId, NodeKind, Nodes};
use crate::ir::{Body, Module};

/// Removes all debug info, as `opt -strip-debug` does, and says whether there was any. Every body has to be loaded.
pub fn strip_debug_info(module: &mut Module) -> bool {
    let in_bodies = module.update_bodies(|module, _, body| strip_body_debug_info(module, body));
    strip_module_debug_info(module) | in_bodies.contains(&true)
}

/// Removes the names of arguments, blocks and instructions. Every body has to be loaded.
pub fn strip_local_names(module: &mut Module) {
    for body in module.globals.by_id_mut().iter_mut().filter_map(|global| global.body_mut()) {
        (body.names, body.name_pool) = Default::default();
    }
}

/// Removes the debug info that is outside the bodies, and says whether there was any.
pub(crate) fn strip_module_debug_info(module: &mut Module) -> bool {
    let before = module.named_metadata.len();
    // Coverage notes refer to compile units.
    let is_debug_info = |name: &[u8]| name.starts_with(b"llvm.dbg.") || name == b"llvm.gcov";
    module.named_metadata.retain(|named| !is_debug_info(&module.strings[named.name]));
    let mut found = module.named_metadata.len() != before;
    for global in module.globals.by_id_mut() {
        found |= strip_attached_debug_info(&mut global.attachments);
    }
    found
}

/// Removes the debug info among a global's attachments, and says whether there was any.
pub(crate) fn strip_attached_debug_info(attachments: &mut Vec<Attachment>) -> bool {
    attachments.extract_if(.., |attachment| attachment.kind == FixedKind::Dbg.into()).count() > 0
}

/// Removes the debug info of a body, and says whether there was any.
pub(crate) fn strip_body_debug_info(module: &Module, body: &mut Body) -> bool {
    let mut found = !std::mem::take(&mut body.locations).is_empty();
    if found {
        body.instructions.iter_mut().for_each(|instruction| instruction.location = None);
    }
    if !std::mem::take(&mut body.debug_records).is_empty() {
        found = true;
        if !body.metadata_operands.is_empty() {
            body.drop_unused_operands();
        }
    }
    let mut loops = LoopStripper { nodes: &module.nodes, stripped: HashMap::new() };
    body.attachments.retain_mut(|(_, attachment)| match attachment.kind {
        AttachmentKind::Fixed(FixedKind::Loop) => {
            loops.strip(attachment.node).map(|stripped| attachment.node = stripped).is_some()
        }
        AttachmentKind::Fixed(kind) => !matches!(kind, FixedKind::Dbg | FixedKind::DiAssignId),
        AttachmentKind::Custom(name) => &module.strings[name] != b"heapallocsite",
    });
    found
}

/// Takes the source locations out of loop properties, where they may be nested in those of follow-up loops.
struct LoopStripper<'a> {
    nodes: &'a Nodes,
    /// What stands for each tuple met so far. Nothing does for one that held only locations.
    stripped: HashMap<NodeId, Option<Metadata>>,
}

impl LoopStripper<'_> {
    fn strip(&mut self, root: Metadata) -> Option<Metadata> {
        // A tuple is on the stack twice: to be opened, and then to be rebuilt from its stripped operands.
        let mut stack = smallvec::SmallVec::<[(Metadata, bool); 8]>::from_slice(&[(root, false)]);
        while let Some((metadata, is_open)) = stack.pop() {
            let (Some(id), Some(tuple)) = (metadata.as_node(), self.nodes.resolve_as(metadata, NodeKind::Tuple)) else {
                continue;
            };
            if is_open {
                let rebuilt = self.rebuild(id);
                self.stripped.insert(id, rebuilt);
            } else if self.stripped.try_insert(id, Some(metadata)).is_ok() {
                stack.push((metadata, true));
                stack.extend(tuple.operands().iter().map(|&operand| (operand, false)));
            }
        }
        self.replacement(root)
    }

    fn replacement(&self, metadata: Metadata) -> Option<Metadata> {
        match metadata.as_node() {
            Some(id) if self.nodes.get(id).kind == NodeKind::Location => None,
            Some(id) => self.stripped.get(&id).copied().unwrap_or(Some(metadata)),
            None => Some(metadata),
        }
    }

    fn rebuild(&self, id: NodeId) -> Option<Metadata> {
        let (old, itself) = (self.nodes.get(id), Metadata::from(id));
        if old.operands().iter().all(|&operand| self.replacement(operand) == Some(operand)) {
            return Some(itself);
        }
        let mut operands: Vec<_> = old.operands().iter().filter_map(|&operand| self.replacement(operand)).collect();
        if operands.iter().all(|&operand| operand == itself) {
            return None;
        } else if !old.distinct && !operands.contains(&itself) {
            return Some(self.nodes.tuple(&operands));
        }
        let copy = self.nodes.reserve(1);
        operands.iter_mut().filter(|operand| **operand == itself).for_each(|operand| *operand = copy.into());
        let mut tuple = NodeBuilder::tuple(&operands);
        tuple.distinct = true;
        self.nodes.writer().set(copy, tuple.node());
        Some(copy.into())
    }
}
