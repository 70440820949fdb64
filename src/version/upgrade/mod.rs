//! Upgrading what an older LLVM wrote, with the result that LLVM 22 has when it loads the module.
//!
//! The readers deal with record layouts and syntax. What is left is the same for both formats, and is done here: the
//! parts outside the bodies at once, and each body when it is loaded.

mod annotations;
mod attributes;
mod branch_protection;
mod callbr;
mod constant_expressions;
mod data_layout;
pub(crate) mod debug_links;
mod globals;
mod instruction_metadata;
mod intrinsics;
mod module_flags;
mod objc;
pub(crate) mod retired;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

pub use data_layout::data_layout;
pub use intrinsics::is_intrinsic;

use super::rewrite::{Planner, Rewriter};
use crate::ir::metadata::Attachment;
use crate::ir::{BlockId, Body, ConstantId, ConstantKind, GlobalId, LlvmVersion, Materializer, Module};
use crate::{Error, Result, transform};

/// The only version of debug info that LLVM has kept since 3.7.
const DEBUG_INFO_VERSION: u64 = 3;

/// The format that a module was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Assembly, in which a mistake that old bitcode is forgiven stays a mistake.
    Text,
    /// Bitcode.
    Bitcode,
}

/// Upgrades a module that was just read. Bodies that are deferred are upgraded as they are loaded.
pub fn upgrade(module: &mut Module, format: Format) -> Result<()> {
    module.data_layout = data_layout(&module.data_layout, module.triple());
    let is_old_bitcode = format == Format::Bitcode && !is_from_current_release(module);
    globals::upgrade(module, format);
    module_flags::upgrade(module, format);
    let has_old_objc_calls = objc::upgrade_marker(module);
    annotations::upgrade(module);
    branch_protection::upgrade(module);

    let debug_info_version = module.integer_flag(b"Debug Info Version").unwrap_or(0);
    let had_debug_info = debug_info_version != DEBUG_INFO_VERSION && transform::strip_module_debug_info(module);
    if had_debug_info {
        warn_of_dropped_debug_info(module, debug_info_version);
    }

    let mut planner = Planner::new(module, LlvmVersion::CURRENT);
    intrinsics::plan(&mut planner);
    objc::plan(&mut planner, has_old_objc_calls);
    let bodies = BodyUpgrader {
        rewriter: planner.finish().commit(module),
        attributes: attributes::upgrade(module, is_old_bitcode),
        is_old_bitcode,
        has_old_constants: is_old_bitcode || (format == Format::Text && has_old_constants(module)),
        debug_info_version,
        has_warned: had_debug_info,
        has_dropped_debug_info: AtomicBool::new(false),
        split_edges: Mutex::default(),
    };
    module.update_bodies(|module, id, body| bodies.upgrade(module, id, body)).into_iter().collect::<Result<()>>()?;
    match module.materializer.take() {
        Some(reader) => module.materializer = Some(Arc::new(UpgradingReader { reader, bodies })),
        None => bodies.finish(module)?,
    }
    Ok(())
}

/// Whether LLVM 22 or later wrote the module, which then holds nothing that their verifier would refuse.
fn is_from_current_release(module: &Module) -> bool {
    module.producer.as_deref().and_then(LlvmVersion::of_producer) >= Some(LlvmVersion::CURRENT)
}

/// Whether any constant may have to become instructions, or to leave a `callbr`.
fn has_old_constants(module: &Module) -> bool {
    (0..module.constants.id_bound()).any(|index| match module.constants.get(ConstantId::new(index)).kind {
        ConstantKind::Expression { op, .. } => !constant_expressions::is_supported(module, op),
        kind => matches!(kind, ConstantKind::BlockAddress(_)),
    })
}

fn warn_of_dropped_debug_info(module: &mut Module, version: u64) {
    let message = format!("dropping debug info of version {version}, as only version {DEBUG_INFO_VERSION} is valid");
    module.warnings.push(Error::new(message).in_file(&module.name));
}

/// What has to be done to each body of one module.
struct BodyUpgrader {
    rewriter: Rewriter,
    attributes: attributes::BodyUpgrades,
    is_old_bitcode: bool,
    has_old_constants: bool,
    debug_info_version: u64,
    has_warned: bool,
    has_dropped_debug_info: AtomicBool,
    /// The functions that have gained blocks, each with the first of those.
    split_edges: Mutex<Vec<(GlobalId, BlockId)>>,
}

impl BodyUpgrader {
    fn upgrade(&self, module: &Module, function: GlobalId, body: &mut Body) -> Result<()> {
        if self.has_old_constants {
            callbr::upgrade(module, function, body);
            if let Some(first) = constant_expressions::expand(module, body) {
                self.split_edges.lock().unwrap_or_else(PoisonError::into_inner).push((function, first));
            }
        }
        if self.is_old_bitcode {
            objc::upgrade_calls(module, body);
            instruction_metadata::drop_misfit_weights(module, body);
        }
        // Bitcode has named its producer since well after the properties of loops were renamed.
        instruction_metadata::upgrade(module, body, self.is_old_bitcode && module.producer.is_none());
        let name = module.strings.display(module.globals[function].name);
        self.rewriter.rewrite(module, body).map_err(|error| error.context(format_args!("in @{name}")))?;
        self.attributes.apply(module, function, body);
        self.drop_debug_info(|| transform::strip_body_debug_info(module, body));
        Ok(())
    }

    fn drop_debug_info(&self, strip: impl FnOnce() -> bool) {
        if self.debug_info_version != DEBUG_INFO_VERSION && strip() {
            self.has_dropped_debug_info.store(true, Ordering::Relaxed);
        }
    }

    fn finish(&self, module: &mut Module) -> Result<()> {
        if self.has_dropped_debug_info.load(Ordering::Relaxed) && !self.has_warned {
            warn_of_dropped_debug_info(module, self.debug_info_version);
        }
        constant_expressions::place_edge_blocks(
            module,
            &self.split_edges.lock().unwrap_or_else(PoisonError::into_inner),
        );
        self.rewriter.finish(module)
    }
}

/// Upgrades the bodies that a reader loads.
struct UpgradingReader {
    reader: Arc<dyn Materializer>,
    bodies: BodyUpgrader,
}

impl Materializer for UpgradingReader {
    fn materialize(&self, module: &Module, function: GlobalId) -> Result<(Body, Vec<Attachment>)> {
        let (mut body, mut attachments) = self.reader.materialize(module, function)?;
        self.bodies.upgrade(module, function, &mut body)?;
        self.bodies.drop_debug_info(|| transform::strip_attached_debug_info(&mut attachments));
        Ok((body, attachments))
    }

    fn finish(&self, module: &mut Module) -> Result<()> {
        self.reader.finish(module)?;
        self.bodies.finish(module)
    }
}
